/* A few of the runtime's calls changed their arguments, but not their names, in CUDA 13. */
#pragma once

/*
 * Which runtime the program was built for, such as 12000. It is 13000 until someone knows better.
 */
extern int runtime_version;
