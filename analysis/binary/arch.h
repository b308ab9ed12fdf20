/* GPU architectures: their names, and the limits of one multiprocessor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What code was compiled for. sm_90a is {90, 'a'}. */
struct arch {
    uint16_t number;
    char suffix; /* 0; 'a' runs on this chip alone; 'f' within its family */
};

struct arch_name {
    char text[12];
};

/* Accepts "sm_90", "sm_90a", "compute_90", "90", "9.0" and "90-real", in any case. */
bool arch_parse(const char *text, struct arch *arch);
/* "sm_90a". */
struct arch_name arch_name(struct arch arch);

/* Whether the driver would load machine code, or compile PTX, for `code` on an sm_`device`. */
bool arch_runs_cubin(struct arch code, unsigned device);
bool arch_runs_ptx(struct arch code, unsigned device);

#define ARCH_WARP_THREADS 32U
#define ARCH_MAX_BLOCK_THREADS 1024U
#define ARCH_MAX_THREAD_REGISTERS 255U
#define ARCH_REGISTERS_PER_SM 65536U
#define ARCH_DEFAULT_BLOCK_SHARED_BYTES 49152U

struct arch_limits {
    uint16_t number;
    uint32_t threads_per_sm;
    uint32_t blocks_per_sm;
    uint32_t shared_bytes_per_sm;   /* the largest carve-out */
    uint32_t reserved_shared_bytes; /* that the driver adds to each block */
    uint32_t shared_granule_bytes;
    uint32_t barriers_per_sm; /* 0 where they set no limit */
};

/* False for a number in the gaps between the known ones. Older and newer code can be inspected. */
bool arch_is_plausible(struct arch arch);

/* NULL outside sm_70 to sm_121. */
const struct arch_limits *arch_limits(unsigned number);
