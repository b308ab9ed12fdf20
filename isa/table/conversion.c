/* Conversions between types. Those that read or write 64 bits have codes of their own. */
#include "isa/table/notation.h"

/* clang-format off */

#define TO_INTEGRAL ROUNDING(78, 2, QUIET(RN), AS(RM, FLOOR), AS(RP, CEIL), AS(RZ, TRUNC))

/* A type of floats is a size (1 to 3), or 4 for BF16 where the architecture has a third bit. */
#define FROM_FLOAT(...) \
    BEFORE(90, SOURCE_TYPE(84, 2, __VA_ARGS__)), SINCE(90, SOURCE_TYPE(84, 3, __VA_ARGS__))
#define TO_FLOAT(arch, ...) \
    BEFORE(arch, TYPE(75, 2, __VA_ARGS__)), SINCE(arch, TYPE(75, 3, __VA_ARGS__))
#define FLOAT_SOURCE DESTINATION, B(REAL | PART)

#define FLOAT_TO_INTEGER(to, from) FIELDS( \
    FLAG(80, FTZ), to, from, TO_INTEGRAL, FLAG(77, NTZ), FLOAT_SOURCE)
#define INTEGER_TO_FLOAT(to, from) FIELDS(to, from, ROUND, DESTINATION, B(PART))

/* A type of integers is a size (0 to 3) and, elsewhere, a bit for the sign. */
#define INTEGERS(role, sign_at, size_at, u64, s64) \
    IGNORED(sign_at, 1), UNLESS(sign_at, role(size_at, 2, U8, U16, U32, u64)), \
    IF(sign_at, role(size_at, 2, S8, S16, QUIET(S32), s64))
#define INTEGERS64(role, sign_at, size_at) FIXED(size_at, 2, 3), role(sign_at, 1, U64, S64)

/* F2FP spreads its mode over bits 78, 89 and 90, and its result's type over 76 and 85 to 87. */
#define MODE(low, high) FIXED(78, 1, low), FIXED(89, 2, high)
#define CLAMPS FLAG(77, SATFINITE), FLAG(75, RELU)
#define NEAREST_OR_ZERO ROUNDING(79, 2, QUIET(RN), REFUSED, REFUSED, RZ)
#define TO_SMALL_FLOAT \
    FLAGS(77, 1, REFUSED, SATFINITE), FLAG(75, RELU), IGNORED(76, 1), \
    UNLESS(76, TYPE(85, 3, [4] = E5M2)), \
    IF(76, TYPE(85, 3, [4] = E4M3))
#define TO_TINY_FLOAT \
    FLAGS(77, 1, REFUSED, SATFINITE), FLAG(75, RELU), IGNORED(76, 1), \
    UNLESS(76, TYPE(85, 3, [3] = E2M3)), IF(76, TYPE(85, 3, [1] = E2M1, [3] = E3M2))
#define MERGED C(FLOAT), UNLESS_FORM(2, SELECTOR(72, 1, NOTHING, ISA_H1))
#define UNUSED(at) IGNORED(at, 8), IMPLIED_ZERO
#define PACK_AND_MERGE \
    MODE(1, 2), ALWAYS(SOURCE_TYPE, F32), ALWAYS(OPERATION, PACK_AB_MERGE_C)
#define NEAREST ALWAYS(ROUNDING, QUIET(RN))
#define UNPACKED \
    ALWAYS(OPERATION, UNPACK_B), NEAREST, \
    DESTINATION, UNUSED(24), B(FLOAT), UNLESS_FORM(4, SELECTOR(88, 1, NOTHING, ISA_H1)), UNUSED(64)

const struct encoding isa_conversion_encodings[] = {
    {OP_F2F, 0x104, NAMED_B, .twin = 0x05b, .twin_since = 120, FIELDS(
        FLAG(80, FTZ), TO_FLOAT(80, [1] = F16, [4] = BF16), FROM_FLOAT([2] = F32), ROUND,
        FLOAT_SOURCE)},
    {OP_F2F, 0x104, NAMED_B, .until = 89, FIELDS(
        TYPE(75, 2, [2] = F32), SOURCE_TYPE(84, 2, [1] = F16), NEAREST, FLOAT_SOURCE)},
    {OP_F2F, 0x104, NAMED_B, .since = 90, FIELDS(
        TYPE(75, 3, [4] = BF16), SOURCE_TYPE(84, 3, [1] = F16), ROUND, FLOAT_SOURCE)},
    {OP_F2F, 0x104, NAMED_B, .since = 90, FIELDS(
        TYPE(75, 3, [1] = F16), SOURCE_TYPE(84, 3, [4] = BF16), ROUND, FLOAT_SOURCE)},
    {OP_F2F, 0x110, NAMED_B, FIELDS(
        FLAG(80, FTZ), TYPE(75, 2, [3] = F64), FROM_FLOAT([1] = F16, [2] = F32, [4] = BF16),
        NEAREST, FLOAT_SOURCE)},
    {OP_F2F, 0x110, NAMED_B, FIELDS(
        FLAG(80, FTZ), TO_FLOAT(90, [1] = F16, [2] = F32, [4] = BF16), FROM_FLOAT([3] = F64),
        ROUND, FLOAT_SOURCE)},

    {OP_F2I, 0x105, NAMED_B, .twin = 0x05c, .twin_since = 120, FLOAT_TO_INTEGER(
        INTEGERS(TYPE, 72, 75, REFUSED, REFUSED),
        FROM_FLOAT([1] = F16, [2] = QUIET(F32), [4] = BF16))},
    {OP_F2I, 0x111, NAMED_B, FLOAT_TO_INTEGER(
        INTEGERS(TYPE, 72, 75, U64, S64), FROM_FLOAT([3] = F64))},
    {OP_F2I, 0x111, NAMED_B, FLOAT_TO_INTEGER(
        INTEGERS64(TYPE, 72, 75), FROM_FLOAT([1] = F16, [2] = QUIET(F32), [4] = BF16))},

    #define FROM_IMMEDIATE \
    SOURCE_TYPE(74, 1, U32, QUIET(S32)), FIXED(84, 2, 2), ROUND, \
    DESTINATION, UNLESS(74, B(PLAIN)), IF(74, B(SIGNED))
    {OP_I2F, 0x906, .twin = 0x85a, .twin_since = 120, FIELDS(
        TO_FLOAT(90, [1] = F16, [2] = QUIET(F32), [4] = BF16), FROM_IMMEDIATE)},
    {OP_I2F, 0x912, FIELDS(TYPE(75, 2, [3] = F64), FROM_IMMEDIATE)},
    {OP_I2F, 0x106, NAMED_B, .twin = 0x05a, .twin_since = 120, INTEGER_TO_FLOAT(
        TO_FLOAT(90, [1] = F16, [2] = QUIET(F32), [4] = BF16),
        INTEGERS(SOURCE_TYPE, 74, 84, REFUSED, REFUSED))},
    {OP_I2F, 0x112, NAMED_B, INTEGER_TO_FLOAT(
        TYPE(75, 2, [3] = F64), INTEGERS(SOURCE_TYPE, 74, 84, U64, S64))},
    {OP_I2F, 0x112, NAMED_B, INTEGER_TO_FLOAT(
        TO_FLOAT(90, [1] = F16, [2] = QUIET(F32), [4] = BF16), INTEGERS64(SOURCE_TYPE, 74, 84))},
    {OP_I2F, 0x045, NAMED_B, .since = 86, .twin = 0x05e, .twin_since = 120, .name = "I2FP", FIELDS(
        TYPE(75, 2, [2] = F32), SOURCE_TYPE(74, 1, U32, S32), FIXED(84, 2, 2),
        ROUNDING(78, 2, QUIET(RN), REFUSED, REFUSED, RZ), DESTINATION, B(PLAIN))},

#define ROUND_TO(size, type) FIELDS( \
    FLAG(80, FTZ), TYPE(75, 3, [size] = type), SOURCE_TYPE(84, 3, [size] = QUIET(type)), \
    TO_INTEGRAL, FLOAT_SOURCE)
    {OP_FRND, 0x107, NAMED_B, .twin = 0x05d, .twin_since = 120, ROUND_TO(2, QUIET(F32))},
    {OP_FRND, 0x107, NAMED_B, ROUND_TO(1, F16)},
    {OP_FRND, 0x107, NAMED_B, .since = 90, ROUND_TO(4, BF16)},
    {OP_FRND, 0x113, NAMED_B, ROUND_TO(3, F64)},

    {OP_I2I, 0x038, ANY_B, .twin = 0x04e, .twin_since = 120, FIELDS(
        TYPE(76, 2, U8, S8, U16, S16), ALWAYS(SOURCE_TYPE, S32), ALWAYS(FLAG, SAT),
        DESTINATION, B(SIGNED))},
    {OP_I2IP, 0x039, NAMED_B, .twin = 0x04f, .twin_since = 120, FIELDS(
        TYPE(76, 3, U8, S8, U16, S16, REFUSED, REFUSED, U4, S4), ALWAYS(SOURCE_TYPE, S32),
        BEFORE(90, ALWAYS(FLAG, SAT)), SINCE(90, FLAG(74, SAT)),
        DESTINATION, A(PLAIN), B(PLAIN), C(PLAIN),
        IF(78, FIXED(73, 1, 1), SUFFIX(73, BITS24)))},
    {OP_F2IP, 0x043, ANY_BC, .since = 86, .twin = 0x059, .twin_since = 120, FIELDS(
        TYPE(76, 1, U8, S8), ALWAYS(SOURCE_TYPE, F32),
        ROUNDING(78, 2, QUIET(RN), REFUSED, REFUSED, AS(RZ, TRUNC)), FLAG(74, NTZ), FLAG(75, RELU),
        DESTINATION, A(PLAIN), B(FLOAT), MERGED)},

#define TO_HALVES \
    CLAMPS, BEFORE(89, TYPE(76, 1, QUIET(F16), BF16), ALWAYS(SOURCE_TYPE, QUIET(F32))), \
    SINCE(89, TYPE(76, 1, F16, BF16), ALWAYS(SOURCE_TYPE, F32))
    {OP_F2FP, 0x03e, ANY_B, .since = 80, FIELDS(
        MODE(0, 0), TO_HALVES, ALWAYS(OPERATION, PACK_AB), NEAREST_OR_ZERO,
        DESTINATION, A(PLAIN), B(FLOAT), UNUSED(64))},
    {OP_F2FP, 0x03e, NAMED_B, .since = 80, FIELDS(
        MODE(1, 0), TO_HALVES, ALWAYS(OPERATION, MERGE_C), NEAREST_OR_ZERO,
        DESTINATION, UNUSED(24), B(FLOAT), MERGED)},
    {OP_F2FP, 0x03e, ANY_B, .since = 90, FIELDS(
        MODE(1, 1), SINCE(100, FLAG(77, SATFINITE)), FLAG(75, RELU), FIXED(76, 1, 1),
        TYPE(85, 3, [2] = TF32), ALWAYS(SOURCE_TYPE, F32), ALWAYS(OPERATION, PACK_B),
        NEAREST_OR_ZERO, DESTINATION, UNUSED(24), B(FLOAT), UNUSED(64))},
    {OP_F2FP, 0x03e, ANY_BC, .since = 89, FIELDS(
        TO_SMALL_FLOAT, PACK_AND_MERGE, NEAREST, DESTINATION, A(PLAIN), B(FLOAT), MERGED)},
    {OP_F2FP, 0x03e, ANY_BC, .since = 100, FIELDS(
        TO_TINY_FLOAT, PACK_AND_MERGE, NEAREST, DESTINATION, A(PLAIN), B(FLOAT), C(FLOAT))},
    {OP_F2FP, 0x03e, ANY_BC, .since = 100, FIELDS(
        FLAG(77, SATFINITE), TYPE(85, 3, [6] = E8), PACK_AND_MERGE,
        ROUNDING(79, 2, REFUSED, REFUSED, RP, RZ), DESTINATION, A(PLAIN), B(FLOAT), MERGED)},
    {OP_F2FP, 0x03e, NAMED_B, .since = 89, FIELDS(
        MODE(0, 2), TO_SMALL_FLOAT, SOURCE_TYPE(73, 1, REFUSED, F16),
        ALWAYS(OPERATION, UNPACK_B_MERGE_C), NEAREST, DESTINATION, UNUSED(24), B(PLAIN), MERGED)},
    {OP_F2FP, 0x03e, ANY_B, .since = 89, FIELDS(
        MODE(0, 1), FLAG(75, RELU), ALWAYS(TYPE, F16),
        UNLESS(82, SOURCE_TYPE(73, 2, [2] = E5M2, [3] = E4M3)),
        SINCE(100, IF(82, FIXED(82, 1, 1), SOURCE_TYPE(73, 2, [1] = E2M1, [2] = E2M3, [3] = E3M2),
                      WHERE(73, 2, 1, FIXED(88, 1, 0)))),
        UNPACKED)},
    {OP_F2FP, 0x03e, NAMED_B, .since = 100, FIELDS(
        MODE(0, 1), TYPE(76, 1, REFUSED, BF16), FIXED(73, 2, 3), SOURCE_TYPE(83, 1, REFUSED, E8),
        UNPACKED)},
    
#define UNIFORM_F2FP OP_F2FP, 0x2ba, .since = 120, .uniform = true, .name = "UF2FP"
    {UNIFORM_F2FP, FIELDS(
        MODE(0, 0), FLAG(82, SATFINITE), FLAG(74, RELU), TYPE(75, 3, BF16, F16),
        SOURCE_TYPE(84, 2, [2] = F32), ALWAYS(OPERATION, PACK_AB), NEAREST_OR_ZERO,
        DESTINATION, A(PLAIN), B(FLOAT), UNUSED(64))},
    {UNIFORM_F2FP, FIELDS(
        MODE(1, 1), FLAG(82, SATFINITE), FLAG(74, RELU), TYPE(75, 3, [3] = TF32),
        SOURCE_TYPE(84, 2, [2] = F32), ALWAYS(OPERATION, PACK_B), NEAREST_OR_ZERO,
        DESTINATION, UNUSED(24), B(FLOAT), UNUSED(64))},
    {UNIFORM_F2FP, FIELDS(
        MODE(0, 1), FLAG(74, RELU), TYPE(75, 3, [1] = F16), SOURCE_TYPE(84, 2, E5M2, E4M3),
        ALWAYS(OPERATION, UNPACK_B), NEAREST,
        DESTINATION, UNUSED(24), B(PLAIN), SELECTOR(72, 1, NOTHING, ISA_H1), UNUSED(64))},
    {UNIFORM_F2FP, FIELDS(
        FLAGS(82, 1, REFUSED, SATFINITE), FLAG(74, RELU), TYPE(75, 3, [4] = E5M2, [5] = E4M3),
        FIXED(84, 2, 2), PACK_AND_MERGE, NEAREST, DESTINATION, A(PLAIN), B(FLOAT), MERGED)},
    /* Turing's cuBLASLt has this, but nvdisasm has no text for it to be checked against. */
    {OP_F2FP, 0x23e, .until = 75},
    {OP_UNKNOWN},
};
