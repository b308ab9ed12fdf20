/*
 * What the Driver API asks of the library that it is linked into, and what it tells it.
 *
 * The driver works under one lock. It does each piece of work at once, on the calling thread,
 * unless that must follow a kernel that waits. It records nothing, and prints only what kernels do.
 */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

#include "injection/bridge/module.h"
#include "schemas/tables/gpu.h"

enum { DRIVER_MAX_DEVICES = 16, DRIVER_DEFAULT_ARCH = 89 };

struct driver_settings {
    int version;            /* of cuDriverGetVersion, such as 13000 */
    unsigned device_count;  /* all alike */
    const struct gpu *gpu;  /* NULL for the one that stands for `arch` */
    unsigned arch;          /* 86 for sm_86 */
    bool arch_is_a_guess;   /* code that is loaded before anyone asks about the device changes it */
    bool integrated;        /* says that it shares the host's memory */
    const char *name;       /* NULL for one that says "simulated" */
    uint64_t sample_blocks; /* run at most this many blocks of each launch; 0 for all */
    uint64_t uuid_seed;     /* tells these devices from those of other machines */
    int64_t patience_ns;    /* how long the host waits for kernels that only spin */
    unsigned threads;       /* 0 for one on each core */
};

/* Where a piece of work ran. Identifiers start at 1 and are never reused. */
struct driver_place {
    CUcontext context;
    unsigned device, context_id, stream_id;
    unsigned graph_id, node_id; /* 0 outside a graph */
    bool was_queued;            /* so it runs on a thread of the driver's */
    uint32_t owners_tag;        /* then, what `work_queued` returned */
};

struct driver_launch {
    struct driver_place place;
    unsigned module_id;
    struct simulated_kernel *kernel;
    unsigned grid[3], block[3], dynamic_shared_bytes;
    void **owners_data; /* room for a pointer, from `kernel_begins` to `kernel_ended` */
};

enum driver_memory { DRIVER_PAGEABLE, DRIVER_PINNED, DRIVER_DEVICE, DRIVER_MANAGED };

struct driver_transfer {
    struct driver_place place;
    bool is_fill; /* a memset, which has no `from` */
    enum driver_memory from, to;
    uint64_t bytes;
};

/* Any member but `configure` may be NULL. Arguments are valid only during the call. */
struct driver_owner {
    /* These two run outside the driver's lock, and may call the API. */

    /* Changes the defaults. Runs before cuInit too, for cuDriverGetVersion. */
    void (*configure)(struct driver_settings *settings);
    /* Runs in every cuInit, once the devices exist. A failure undoes a first cuInit. */
    CUresult (*initialize)(void);

    /* The others run under the lock, which is recursive. */

    /* False leaves the kernel out: the launch succeeds, and `kernel_ended` gets NULL. */
    bool (*kernel_begins)(const struct driver_launch *launch);
    /* After `kernel_begins`: whether to test other layouts of its shared arrays. */
    bool (*wants_layouts)(const struct driver_launch *launch);
    /* Now and then during a long launch, on any thread. False ends the launch. */
    bool (*kernel_continues)(const struct driver_launch *launch, uint64_t blocks_done,
                             uint64_t blocks);
    /*
     * After each turn of a kernel that waits for a write to memory; `where` names its line. Without
     * this hook, a kernel keeps the driver until it ends.
     */
    void (*kernel_paused)(bool advanced, const char *where);
    /*
     * Needed with `kernel_paused`. They bracket the host's wait for such a kernel. The first also
     * opens each later turn of one, which `kernel_paused` or `kernel_ended` closes.
     */
    void (*wait_begins)(void);
    void (*wait_ends)(void);
    /* On the calling thread, for work that must wait its turn. */
    uint32_t (*work_queued)(void);
    /* After every `kernel_begins`. The result is NULL where the simulator did not start. */
    void (*kernel_ended)(const struct driver_launch *launch, const struct sim_result *result,
                         enum cause failure);
    void (*transferred)(const struct driver_transfer *transfer);

    /* cuProfilerStart and cuProfilerStop. */
    void (*profiler_switched)(bool on);
    /* Says in a sentence why a call or a launch fails. */
    void (*trouble)(enum cause cause, const char *detail);

    const struct driver_observer *observer; /* see observer.h */
};

/* The enclosing library defines this. */
extern const struct driver_owner driver_owner;
