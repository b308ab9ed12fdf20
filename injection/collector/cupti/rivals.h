/* Other profilers in the program, with which CUPTI cannot be shared. Thread-safe. */
#pragma once

#include <stdint.h>

/* "probably Proton", going by which libraries are loaded, or else "unidentified". Static. */
const char *rivals_suspect(void);

/* Looks whether CUPTI has refused another subscriber on this thread, by its last error here. */
void rivals_check_thread(void);

/* When that was first seen, since 1970; or 0. */
int64_t rivals_refused_ns(void);
