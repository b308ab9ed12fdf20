/* Notes that a kernel faulted on the GPU, which only later calls to the driver tell. */
#pragma once

#include <cuda.h>

/* Takes what a launch or a wait returned. Notes a process's first fault alone. Thread-safe. */
void faults_note(CUresult result);
