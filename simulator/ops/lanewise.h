/* Pure instructions in their scalar form: each is a plain function of one lane's sources. */
#pragma once

#include "simulator/machine/op.h"
#include "simulator/ops/formats.h"

#define UNUSED __attribute__((unused))
#define LANEWISE_MAX_SOURCES 4

/* Sources arrive extended to 64 bits according to their types. */
struct lane {
    union {
        struct {
            uint64_t a, b, c, d;
        };
        uint64_t sources[LANEWISE_MAX_SOURCES];
    };
};

/* Runs op->compute in each active lane. */
op_handler run_lanewise;

/* NULL where the instruction has no scalar form. */
lane_function *scalar_form_find(const struct ir_instruction *instruction);
/* The same within each family. */
lane_function *integer_function(const struct ir_instruction *instruction);
lane_function *float_function(const struct ir_instruction *instruction);
lane_function *conversion_function(const struct ir_instruction *instruction);
lane_function compute_video;

/* Rounded to nearest, for atomics. */
uint16_t half_add(uint16_t a, uint16_t b);
uint16_t bfloat_add(uint16_t a, uint16_t b);

/* The nearest value that fits an integer of `bits` bits. */
static inline uint64_t saturate(__int128 value, unsigned bits, bool is_signed)
{
    __int128 highest = ((__int128)1 << (bits - is_signed)) - 1;
    __int128 lowest = is_signed ? -highest - 1 : 0;

    return MAX(MIN(value, highest), lowest);
}
