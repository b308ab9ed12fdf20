/* The few macros that C lacks. MIN and MAX come from <sys/param.h>. */
#pragma once

#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define DIVIDE_UP(value, unit) (((value) + (unit)-1) / (unit))
#define ROUND_UP(value, unit) (DIVIDE_UP(value, unit) * (unit))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)
#define CACHE_LINE_BYTES 64

#define EXPORTED __attribute__((visibility("default")))
/* For the rare branch of a hot function, which then need not keep registers for it. */
#define COLD __attribute__((cold, noinline))
#define PRINTF_LIKE(format_index, first_argument) \
    __attribute__((format(printf, format_index, first_argument)))
