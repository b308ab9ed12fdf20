/* A warp's lanes, and the bits that they hold. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

#define WARP_LANES 32
#define ALL_LANES UINT32_MAX
#define WORD_BYTES 4

/* Declares `lane` as each set bit of a mask, lowest first. */
#define each_lane(lane, mask)                 \
    for (uint32_t lane##_rest = (mask), lane; \
         lane##_rest && (lane = __builtin_ctz(lane##_rest), 1); lane##_rest &= lane##_rest - 1)

static inline double double_from_bits(uint64_t bits)
{
    double value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t double_to_bits(double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_from_bits(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t float_to_bits(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* `count` is at most 64. */
static inline uint64_t low_bits(uint64_t value, unsigned count)
{
    return count >= 64 ? value : value & ((1ULL << count) - 1);
}

/* `count` is from 1 to 64. */
static inline int64_t sign_extend(uint64_t value, unsigned count)
{
    return (int64_t)(value << (64 - count)) >> (64 - count);
}

/* The low `count` bits of a value, as a signed or unsigned number. */
static inline int64_t extend(uint64_t value, unsigned count, bool is_signed)
{
    return is_signed ? sign_extend(value, count) : (int64_t)low_bits(value, count);
}
