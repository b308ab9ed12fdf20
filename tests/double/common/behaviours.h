/* The switches of WARPSTAT_DOUBLE, which README.md describes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* X(field, word): "word" makes the field true. */
#define BEHAVIOUR_FLAGS(X)                            \
    X(no_device, "no-device")                         \
    X(skip_kernels, "skip-kernels")                   \
    X(in_flight, "in-flight")                         \
    X(busy_context, "busy-context")                   \
    X(block_worker, "block-worker")                   \
    X(block_copies, "block-copies")                   \
    X(fail_copies, "fail-copies")                     \
    X(per_thread_ids, "per-thread-ids")               \
    X(spare_probe, "spare-probe")                     \
    X(hide_loads, "hide-loads")                       \
    X(hide_cubins, "hide-cubins")                     \
    X(audit_memory, "audit-memory")                   \
    X(subscribed, "subscribed")                       \
    X(unknown_records, "unknown-records")             \
    X(torn_record, "torn-record")                     \
    X(shuffle_buffers, "shuffle-buffers")             \
    X(reuse_names, "reuse-names")                     \
    X(no_correlation, "no-correlation")               \
    X(wild_names, "wild-names")                       \
    X(destroy_loses_records, "destroy-loses-records") \
    X(hold_untimed, "hold-untimed")                   \
    X(failure_stops_tracing, "failure-stops-tracing") \
    X(dram_unavailable, "dram-unavailable")           \
    X(mig, "mig")                                     \
    X(integrated, "integrated")                       \
    X(wsl_clock, "wsl-clock")                         \
    X(state_error, "state-error")                     \
    X(deny_counters, "deny-counters")                 \
    X(quick_host, "quick-host")                       \
    X(push_required, "push-required")                 \
    X(own_kernel, "own-kernel")                       \
    X(allow_passes, "allow-passes")                   \
    X(hang_counted, "hang-counted")                   \
    X(crash_counted, "crash-counted")

/* X(field, word, default): "word=N" sets the field. */
#define BEHAVIOUR_NUMBERS(X)                   \
    X(devices, "devices", 1)                   \
    X(arch, "arch", 90)                        \
    X(driver_version, "driver-version", 13000) \
    X(cupti_version, "cupti-version", 0)       \
    X(sample_blocks, "sample-blocks", 0)       \
    X(kernel_ns, "kernel-ns", 0)               \
    X(fail_launch, "fail-launch", 0)           \
    X(end_after, "end-after", 0)               \
    X(kernel_record, "kernel-record", 0)       \
    X(buffer_records, "buffer-records", 0)     \
    X(drop_every, "drop-every", 0)             \
    X(untimed_every, "untimed-every", 0)       \
    X(steal_after, "steal-after", 0)           \
    X(refused_after, "refused-after", 0)       \
    X(finalized_after, "finalized-after", 0)   \
    X(counted_ms, "counted-ms", 0)             \
    X(fail_after, "fail-after", 0)             \
    X(ranges, "ranges", 1)

/* X(field, word, choices): "word=TEXT" sets the field. Empty choices admit any text. */
#define BEHAVIOUR_TEXTS(X)                                                        \
    X(journal, "journal", "")                                                     \
    X(end_by, "end-by", "|exit|_exit|exec|term|kill|")                            \
    X(fail, "fail", "")                                                           \
    X(chip, "chip", "")                                                           \
    X(nan, "nan", "")                                                             \
    X(unsupported, "unsupported", "|architecture|sli|vgpu|confidential|cmp|wsl|") \
    X(omit_records, "omit-records", "|bracket|enabled|ever-after|")               \
    X(zero_times, "zero-times", "|bracket|enabled|ever-after|")                   \
    X(gpm, "gpm", "|unsupported|denied|")                                         \
    X(nvml, "nvml", "|unsupported|denied|no-driver|")

struct behaviours {
#define FLAG(field, word) bool field;
#define NUMBER(field, word, usual) uint64_t field;
#define TEXT(field, word, choices) const char *field;
    BEHAVIOUR_TEXTS(TEXT)
    BEHAVIOUR_NUMBERS(NUMBER)
    BEHAVIOUR_FLAGS(FLAG)
#undef FLAG
#undef NUMBER
#undef TEXT
};

/* Read when the library loads, and constant from then on. Each library has its own copy. */
extern struct behaviours behaviours;
