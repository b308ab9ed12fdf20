/* Defines handlers from expressions, in which A, B and C are one lane of each source. */
#pragma once

#include "simulator/lanes/vector.h"
#include "simulator/ops/vector_build.h"

typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;

#define A a_row[lane]
#define B b_row[lane]
#define C c_row[lane]

#define MIXED(name, result_type, a_type, b_type, expression) \
    static void name(struct warp *warp, const struct op *op) \
    {                                                        \
        result_type *results = op_row(warp, op, 0);          \
        const a_type *a_row = op_row(warp, op, 1);           \
        const result_type *c_row = op_row(warp, op, 3);      \
        const b_type *b_row = op_row(warp, op, 2);           \
                                                             \
        (void)b_row, (void)c_row;                            \
        all_lanes (lane)                                     \
            results[lane] = expression;                      \
    }
#define LANEWISE(name, type, expression) MIXED(name, type, type, type, expression)
#define CONVERSION(name, to, from, expression) MIXED(name, to, from, from, expression)

#define COMPARISON(name, type, condition)                                        \
    static void name(struct warp *warp, const struct op *op)                     \
    {                                                                            \
        const type *a_row = op_row(warp, op, 1), *b_row = op_row(warp, op, 2);   \
                                                                                 \
        op_predicate(warp, op, 0) = lanes_where(lane, condition) ^ op->negation; \
    }

/*
 * A list of forms has rows of X(name, (form), result type, source type, expression), where the form
 * is the rest of a struct vector_form. Expanded with each of these, it gives handlers and a table.
 */
#define FORM_HANDLER(name, form, to, from, expression) CONVERSION(name, to, from, expression)
#define FORM_ROW(name, form, to, from, expression) {name, UNWRAP form},
#define UNWRAP(...) __VA_ARGS__
