#pragma once

#include "profiler/cli/cli.h"

/* What is not given is 0 or NULL, but for `counters`, which is then -1. */
struct run_options {
    const char *output, *label, *cupti, *gpu, *arch;
    uint64_t repeat;
    bool quiet, simulate, wait_for_start;
    int counters; /* enum counters_mode */
    struct pattern kernel;
    uint64_t launch_skip, launch_count, sample_blocks, sample_launches, threads;
    uint64_t budget_ms, deadline_ms, delay_ms, duration_ms;
};

extern const struct cli_option run_option_table[];
