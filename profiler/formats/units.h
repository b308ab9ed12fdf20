/*
 * Figures for people: three significant digits and a unit. Each result is a small value, so that
 * `units_bytes(size).text` can stand in an argument list.
 */
#pragma once

#include <stdint.h>

struct units {
    char text[40];
};

struct units units_count(double count);       /* 65,011,712: every digit */
struct units units_short_count(double count); /* 65.0M; every digit below 100,000 */
struct units units_number(double number);     /* 1.42, 378 */
struct units units_duration(double time_ns);  /* 1.42 ms */
struct units units_bytes(double bytes);       /* 360 B, 256 MiB */
struct units
units_rate(double bytes_per_second);        /* 378 GB/s, in powers of 1,000 as data sheets are */
struct units units_percent(double percent); /* 74%; <1% and >99% rather than 0% and 100% */
struct units units_shape(const uint32_t size[3]); /* 32x8, without trailing ones */

/* "s", or "" for one. */
const char *units_plural(double count);
