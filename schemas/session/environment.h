/* How the launcher, or a user without it, tells the injected libraries what to do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ENV_CUDA_INJECTION "CUDA_INJECTION64_PATH"
#define ENV_NVTX_INJECTION "NVTX_INJECTION64_PATH"

/* Each stands for the option of `warpstat run` with its name; docs/commands.md lists them. */
#define ENV_OUTPUT "WARPSTAT_OUTPUT"
#define ENV_CUPTI "WARPSTAT_CUPTI"
#define ENV_COUNTERS "WARPSTAT_COUNTERS"
#define ENV_KERNEL "WARPSTAT_KERNEL"
#define ENV_LAUNCH_SKIP "WARPSTAT_LAUNCH_SKIP"
#define ENV_LAUNCH_COUNT "WARPSTAT_LAUNCH_COUNT"
#define ENV_BUDGET_MS "WARPSTAT_BUDGET_MS"
#define ENV_DEADLINE_MS "WARPSTAT_DEADLINE_MS"
#define ENV_GPU "WARPSTAT_GPU"
#define ENV_ARCH "WARPSTAT_ARCH"
#define ENV_SAMPLE_BLOCKS "WARPSTAT_SAMPLE_BLOCKS"
#define ENV_SAMPLE_LAUNCHES "WARPSTAT_SAMPLE_LAUNCHES"
#define ENV_THREADS "WARPSTAT_THREADS"
#define ENV_DELAY_MS "WARPSTAT_DELAY_MS"
#define ENV_DURATION_MS "WARPSTAT_DURATION_MS"
#define ENV_WAIT_FOR_START "WARPSTAT_WAIT_FOR_START"
#define ENV_QUIET "WARPSTAT_QUIET"

/* The directory of the ptxas and nvlink that compile PTX for the simulated device. */
#define ENV_CUDA_TOOLS "WARPSTAT_CUDA_TOOLS"

/* Between the launcher and its libraries alone. */
#define ENV_PARTS "WARPSTAT_PARTS"
#define ENV_RUN "WARPSTAT_RUN"
#define ENV_STARTED_NS "WARPSTAT_STARTED_NS"
/* What ENV_CUDA_INJECTION named before the launcher replaced it. */
#define ENV_DISPLACED_INJECTION "WARPSTAT_DISPLACED_INJECTION"

/*
 * Open MPI carries variables that start with this to other hosts, so each of ours has such a twin.
 */
#define ENV_FORWARDED_PREFIX "OMPI_"

/* One of the above or its twin; NULL if it is unset or empty. */
const char *environment_value(const char *name);

/* COUNTERS_BOTH is COUNTERS_ON with the same launches simulated beside the counters. */
enum counters_mode { COUNTERS_AUTO, COUNTERS_ON, COUNTERS_OFF, COUNTERS_BOTH };
extern const char *const counters_mode_names[];

/* What is not set is 0 or NULL, and its reader applies its own default. */
struct settings {
    const char *cupti;
    enum counters_mode counters;
    const char *kernel; /* POSIX extended, matched anywhere in the demangled name */
    uint64_t launch_skip, launch_count;
    uint64_t budget_ms;   /* the time that sampling may add to a process */
    uint64_t deadline_ms; /* the longest wait or simulation for one sampled launch */
    const char *gpu, *arch;
    uint64_t sample_blocks, sample_launches;
    uint64_t threads;
    uint64_t delay_ms, duration_ms;
    bool wait_for_start;
    bool quiet;
};

/* The strings point into environ. A malformed value counts as not set. */
struct settings settings_from_environment(void);
