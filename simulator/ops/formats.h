/* Binary floating-point formats from 4 to 64 bits, and rounding into them. */
#pragma once

#include "simulator/ir/types.h"
#include "simulator/lanes/lanes.h"

enum special_values {
    NAN_AND_INFINITY, /* as in IEEE 754 */
    NAN_ONLY,         /* the largest magnitude is NaN */
    ALL_FINITE,
};

struct format {
    uint8_t exponent_bits, fraction_bits;
    enum special_values special;
};

/* The format of a floating-point type's elements. tf32's lies in the upper bits of its 32. */
const struct format *format_of(enum ir_type type);

static inline uint64_t format_sign(const struct format *format)
{
    return 1ULL << (format->exponent_bits + format->fraction_bits);
}

/* Exact. Bits above the sign are ignored. */
double format_decode(const struct format *format, uint64_t bits);
/* A NaN becomes the one that GPUs produce. A format without infinities saturates. */
uint64_t format_encode(const struct format *format, double value, enum ir_rounding rounding);
/* Rounds significand * 2^exponent. */
uint64_t format_round(const struct format *format, bool negative, uint64_t significand,
                      int exponent, enum ir_rounding rounding);

/* A subnormal becomes the zero of its sign. */
uint64_t format_flush(const struct format *format, uint64_t bits);
/* An infinity becomes the largest number of its sign. */
uint64_t format_make_finite(const struct format *format, uint64_t bits);
