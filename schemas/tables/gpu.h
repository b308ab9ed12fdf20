/* The GPUs that can be simulated: one row of schemas/tables/gpus.def each. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A figure of 0 is unknown. */
struct gpu {
    const char *name;
    const char *other_names; /* separated by commas */
    unsigned arch;           /* 86 for sm_86 */
    unsigned multiprocessors;
    unsigned l2_kib, l2_slices;
    unsigned memory_mhz, bus_bits;
    unsigned boost_mhz, base_mhz;
};

extern const struct gpu gpu_table[];
extern const size_t gpu_count;

/*
 * By nvidia-smi's name or a short one, in any case and spacing. For an unknown name, returns NULL
 * and lists the known ones in `err`, which may be NULL.
 */
const struct gpu *gpu_find(const char *name, struct error *err);

/* The GPU that stands for an architecture, or else for the nearest older one. Never NULL. */
const struct gpu *gpu_of_arch(unsigned arch);

/* A simulated device's name is this, and then a GPU's, or "device" where none was chosen. */
#define GPU_SIMULATED_PREFIX "warpstat simulated "

/* The model of a real or a simulated device, by its name. NULL if it is not listed. */
const struct gpu *gpu_of_device(const char *name, unsigned arch);

/* Memory moves a bus's width twice a clock. */
static inline double gpu_dram_bytes_per_second(const struct gpu *gpu)
{
    return 2e6 * gpu->memory_mhz * gpu->bus_bits / 8;
}

/* What one multiprocessor can do in one clock. A rate of 0 is unknown. */
struct gpu_rates {
    unsigned arch;
    float warp_instructions;
    float fp32_lanes, integer_multiply_lanes, logic_lanes, fp64_lanes, special_lanes;
    float load_store_instructions;
    float l1_wavefronts, l1_lines;
    float bytes_from_l2;
    float l2_slice_read_bytes; /* of one slice, not of one multiprocessor */
    float tensor_fp16_fmas;    /* dense */
};

/* The architecture's rates, or else the nearest older one's. NULL before sm_75. */
const struct gpu_rates *gpu_rates_of_arch(unsigned arch);
