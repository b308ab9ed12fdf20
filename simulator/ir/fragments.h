/*
 * How a warp's registers hold a matrix.
 *
 * A fragment is a grid of tiles, each of 8 lines. Four neighbouring lanes hold a line, each a run
 * of elements. The lines of A and of the accumulator are rows; those of B are columns. PTX defines
 * this for mma. For wmma it leaves the layout open, and the same one serves.
 */
#pragma once

#include "simulator/ir/types.h"
#include "simulator/lanes/lanes.h"

#define TILE_LINES 8
#define LANES_PER_LINE 4
#define MAX_FRAGMENT_ELEMENTS 4096 /* A of m16n8k256 */

#define MAX_TRANSFER_BYTES 1024 /* 16 x 16 floats */

enum matrix_role { MATRIX_A, MATRIX_B, MATRIX_ACCUMULATOR };

struct matrix_shape {
    unsigned m, n, k;
};

struct fragment {
    enum ir_type type;
    unsigned element_bits, per_register;
    unsigned lines, length;
    unsigned run;        /* elements that a lane holds of one tile */
    bool tiles_go_along; /* the second tile continues the first's lines, not the next 8 */
    unsigned registers;
};

/* Between memory and a fragment. */
struct ir_transfer {
    struct fragment fragment;
    enum ir_space space;
    bool lines_are_contiguous;
};

enum { PRODUCT_D, PRODUCT_A, PRODUCT_B, PRODUCT_C, PRODUCT_MATRICES };

/* D = A * B + C. */
struct ir_product {
    struct matrix_shape shape;
    struct fragment fragments[PRODUCT_MATRICES];
    bool xors; /* single bits are multiplied by exclusive or */
};

#define GROUP_WARPS 4
#define GROUP_A_REGISTERS 4

/* The same product for a group of warps, with 64 rows. Its instruction's type is that of D. */
struct ir_group_product {
    struct ir_group_factor {
        enum ir_type type;
        bool is_transposed;
        bool is_in_registers; /* or else in shared memory, where a descriptor says */
    } a, b;
    unsigned columns;
    bool is_negated;
};

/* Its sources. After C's registers come A's, or its descriptor. */
enum { GROUP_B, GROUP_ADDS_C, GROUP_SUMS };

/* False where no product has this shape and these types. */
bool product_describe(struct ir_product *product, struct matrix_shape shape,
                      const enum ir_type types[PRODUCT_MATRICES]);

/* False where no fragment has this shape and type. */
bool fragment_describe(struct fragment *fragment, enum matrix_role role, struct matrix_shape shape,
                       enum ir_type type);

struct cell {
    unsigned line, position;
};

/* Where a lane's element lies, counting through its registers from the lowest bits up. */
static inline struct cell fragment_cell(const struct fragment *fragment, unsigned lane,
                                        unsigned element)
{
    /* Every size is a power of two, and division would take most of a product's time. */
    unsigned run_bits = __builtin_ctz(fragment->run), tile = element >> run_bits;
    unsigned tile_length = LANES_PER_LINE * fragment->run;
    unsigned first_count = fragment->tiles_go_along ? fragment->length / LANES_PER_LINE >> run_bits
                                                    : fragment->lines / TILE_LINES;
    unsigned first = tile & (first_count - 1), second = tile >> __builtin_ctz(first_count);

    return (struct cell){
        (fragment->tiles_go_along ? second : first) * TILE_LINES + lane / LANES_PER_LINE,
        (fragment->tiles_go_along ? first : second) * tile_length +
            lane % LANES_PER_LINE * fragment->run + (element & (fragment->run - 1)),
    };
}
