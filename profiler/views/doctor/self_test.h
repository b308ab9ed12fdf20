/* Built-in kernels with known answers, taken through `warpstat run` and read back. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* The launches. The two of `strided` are told apart by their grids. */
enum {
    SELF_TEST_BLOCK_THREADS = 256,
    SELF_TEST_CONFLICTING_BLOCKS = 64,
    SELF_TEST_PADDED_BLOCKS = 32,
    SELF_TEST_LOCAL_BLOCKS = 16,
    SELF_TEST_STREAM_BYTES_PER_THREAD = 16,
    SELF_TEST_MOST_CHECKS = 16,
};

struct self_check {
    const char *what;
    double least, most, value;
    const char *missing; /* why there is no value; else NULL */
    const char *source;  /* may be NULL */
    bool passed;
};

struct self_test {
    bool simulated, passed;
    struct error error; /* empty unless the run itself failed */
    struct self_check checks[SELF_TEST_MOST_CHECKS];
    size_t check_count;
};

/* Its files are temporary. `cupti` may be NULL. */
void self_test_run(struct self_test *test, bool simulated, const char *cupti);

/* The profiled side: launches the kernels through libcuda, and checks what they compute. */
bool self_test_launch(struct error *err);
