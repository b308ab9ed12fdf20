/* The types of values, the spaces that hold them, and the ways to round them. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

enum ir_class { IR_BITS, IR_UNSIGNED, IR_SIGNED, IR_FLOAT, IR_PREDICATE, IR_OPAQUE };

enum ir_type {
#define TYPE(name, spelling, bits, elements, class) name,
#include "simulator/ir/types.def"
#undef TYPE
    IR_TYPE_COUNT
};

extern const struct ir_type_facts {
    const char *name;
    unsigned bits, elements;
    enum ir_class class;
} ir_types[IR_TYPE_COUNT];

enum ir_space { IR_GENERIC, IR_GLOBAL, IR_SHARED, IR_LOCAL, IR_CONST, IR_PARAM, IR_REGISTER };

enum ir_rounding { IR_TO_NEAREST_EVEN, IR_TOWARD_ZERO, IR_DOWNWARD, IR_UPWARD, IR_TO_NEAREST_AWAY };

static inline unsigned ir_type_bytes(enum ir_type type)
{
    return DIVIDE_UP(ir_types[type].bits, 8);
}

/* 2 for a packed type such as f16x2, else 1. */
static inline unsigned ir_type_elements(enum ir_type type)
{
    return ir_types[type].elements;
}

static inline bool ir_type_is_signed(enum ir_type type)
{
    return ir_types[type].class == IR_SIGNED;
}

static inline bool ir_type_is_float(enum ir_type type)
{
    return ir_types[type].class == IR_FLOAT;
}

/* True for one integer of 8 to 64 bits. */
static inline bool ir_type_is_integer(enum ir_type type)
{
    const struct ir_type_facts *facts = &ir_types[type];

    return facts->class <= IR_SIGNED && facts->elements == 1 && facts->bits >= 8 &&
           facts->bits <= 64;
}

/* `bits` is 8, 16, 32 or 64. */
enum ir_type ir_integer_type(unsigned bits, bool is_signed);
