/* CUPTI's times, as times since 1970. Its clock is another under WSL. Thread-safe. */
#pragma once

#include <stdint.h>

/* Call once, before the rest. */
void timeline_init(void);

/* For a record's start. CUPTI gives 0 for work that has not finished, which stands for now. */
int64_t timeline_from_record(uint64_t start_ns);

int64_t timeline_now_ns(void);

/* From timeline_init, which is when the program initialized CUDA, to a time since 1970. */
double timeline_elapsed_seconds(int64_t time_ns);
