/*
 * The kernels of some binaries, worst first. The result does not depend on the number of threads.
 */
#pragma once

#include "analysis/binary/cubin.h"
#include "analysis/binary/pattern.h"
#include "base/array.h"

/* Zeroed, it takes every kernel, on one thread. */
struct inventory_options {
    const struct pattern *kernel;
    struct arch arch;       /* without a suffix, it takes the suffixed variants too */
    uint32_t block_threads; /* for occupancy; 0 for each kernel's best */
    size_t keep;            /* how many of the worst to describe; the rest are only counted */
    bool count_instructions;
    unsigned threads;
    void (*progress)(void *context, uint64_t done_bytes, uint64_t total_bytes);
    void *context;
};

/* One kernel for one architecture. Copies of the same code count once. */
struct inventory_kernel {
    struct kernel_record record; /* with occupancy, and the first file that holds it */
    const char *occupancy_limiter;
    const struct memory_instructions *instructions; /* NULL where they were not counted */
    uint64_t order;
};

struct inventory_problem {
    const char *message; /* names the file and the offset */
    uint64_t order;
};

struct inventory_totals {
    size_t kernels;
    size_t spilling;       /* in their own code, in callees or to shared memory */
    size_t maybe_spilling; /* where only a bound is known, or nothing at all */
    size_t with_arrays;
    size_t ptx_only;
};

#define INVENTORY_ARCH_LIMIT 256

struct inventory {
    ARRAY(struct inventory_kernel *) kernels;
    ARRAY(struct inventory_problem) problems;
    struct inventory_totals totals; /* of all that the options select, kept or not */
    size_t lto_entries;             /* those with no machine code beside them */
    bool has_device_code;           /* these two ignore the options */
    bool has_arch[INVENTORY_ARCH_LIMIT];
    ARRAY(struct arena) arenas;
};

/* `paths` are as for scan_paths. Call inventory_free even after a failure. */
bool inventory_take(struct inventory *inventory, const char *const *paths, size_t count,
                    const struct inventory_options *options, struct error *err);
void inventory_free(struct inventory *inventory);
