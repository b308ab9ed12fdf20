/* cmocka with the headers that it needs first, and what most unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A unit test needs no tool, so it has no reason to skip. */
#undef skip

#define TEST(name) static void name(void **state __attribute__((unused)))

void assert_contains(const char *text, const char *part);

/* SplitMix64, so that a seeded test sees the same numbers on every machine. */
uint64_t unit_random(uint64_t *seed);

/* A path inside a private directory that is removed at exit. Valid until then. */
const char *unit_path(const char *name);
