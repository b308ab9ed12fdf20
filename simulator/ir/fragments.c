#include "simulator/ir/fragments.h"

#define MAX_ACCUMULATOR_ELEMENTS 256

bool fragment_describe(struct fragment *fragment, enum matrix_role role, struct matrix_shape shape,
                       enum ir_type type)
{
    unsigned bits = ir_types[type].bits;

    if (ir_types[type].class > IR_FLOAT || bits > 64 || ir_type_elements(type) != 1 ||
        (role == MATRIX_ACCUMULATOR && bits < 16))
        return false;
    *fragment = (struct fragment){
        .type = type,

        .element_bits = bits,
        .per_register = DIVIDE_UP(32, bits),
        .lines = role == MATRIX_B ? shape.n : shape.m,
        .length = role == MATRIX_ACCUMULATOR ? shape.n : shape.k,
        .run = role == MATRIX_ACCUMULATOR ? 2 : DIVIDE_UP(32, bits),
        .tiles_go_along = role == MATRIX_B,
    };

    unsigned elements = fragment->lines * fragment->length;

    fragment->registers = elements / WARP_LANES / fragment->per_register;

    return fragment->lines % TILE_LINES == 0 &&
           fragment->length % (LANES_PER_LINE * fragment->run) == 0 &&
           elements <= MAX_FRAGMENT_ELEMENTS && fragment->registers > 0;
}

static bool can_accumulate(enum ir_type type)
{
    return type == IR_F16 || type == IR_F32 || type == IR_F64 || type == IR_S32;
}

static bool can_multiply(enum ir_type type)
{
    return ir_type_is_float(type) || ir_types[type].bits <= 8;
}

bool product_describe(struct ir_product *product, struct matrix_shape shape,
                      const enum ir_type types[PRODUCT_MATRICES])
{
    static const enum matrix_role roles[] = {MATRIX_ACCUMULATOR, MATRIX_A, MATRIX_B,
                                             MATRIX_ACCUMULATOR};

    product->shape = shape;
    for (unsigned i = 0; i < PRODUCT_MATRICES; i++)
        if (!fragment_describe(&product->fragments[i], roles[i], shape, types[i]) ||
            ir_type_is_float(types[i]) != ir_type_is_float(types[PRODUCT_D]) ||
            !(roles[i] == MATRIX_ACCUMULATOR ? can_accumulate : can_multiply)(types[i]))
            return false;
    return shape.m * shape.n <= MAX_ACCUMULATOR_ELEMENTS;
}
