/* The instructions that move and multiply matrices. All of a warp's lanes run each together. */
#include "simulator/ptx/lower/lowering.h"

#define WMMA_HALF_REGISTERS 8
#define MAX_SIDE 32
#define MAX_DEPTH 256

static void emit_together(struct lowering *lowering, const struct ir_instruction *form,
                          const struct operand_list *results, const struct operand_list *sources)
{
    ir_join(lowering->ir);
    ir_emit(lowering->ir, form, values_of(results), values_of(sources));
}

/* ldmatrix, stmatrix and movmatrix. */
void lower_matrix_move(struct lowering *lowering)
{
    const struct ptx_operand *operands = lowering->operands;
    enum ir_space space = lowering->instruction->mnemonic->space;
    unsigned count = 1U << MAX(choice(lowering, "x1", "x2", "x4"), 0);
    const struct ir_instruction form = {lowering->opcode->opcode,
                                        .flags = has(lowering, "trans") ? IR_TRANSPOSE : 0,
                                        .access = {.space = space, .elements = count}};
    struct operand_list results = {0}, sources = {0};

    expect_operands(lowering, 2);
    expect(lowering, lowering->type == IR_B16);
    if (form.opcode == IR_MATRIX_STORE) {
        add_operand(lowering, &sources, read_address(lowering, 0, space));
        add_sources(lowering, &sources, &operands[1], IR_U32, count);
    } else {
        add_operand(lowering, &sources,
                    form.opcode == IR_MATRIX_LOAD ? read_address(lowering, 1, space)
                                                  : read_source(lowering, 1, IR_U32));
        add_results(lowering, &results, &operands[0], IR_U32, count);
    }
    emit_together(lowering, &form, &results, &sources);
}

/* ---- Fragments ---- */

static bool read_dimension(const char **text, char letter, unsigned limit, unsigned *size)
{
    if (**text != letter)
        return false;
    for (*size = 0, ++*text; **text >= '0' && **text <= '9' && *size <= limit; ++*text)
        *size = *size * 10 + (**text - '0');
    return *size <= limit && __builtin_popcount(*size) == 1;
}

/* From a modifier such as m16n8k16. */
static struct matrix_shape shape_of(struct lowering *lowering)
{
    const struct ptx_mnemonic *mnemonic = lowering->instruction->mnemonic;
    struct matrix_shape shape;

    for (unsigned i = 0;; i++) {
        expect(lowering, i < mnemonic->modifier_count);

        const char *text = mnemonic->modifiers[i];

        if (read_dimension(&text, 'm', MAX_SIDE, &shape.m) &&
            read_dimension(&text, 'n', MAX_SIDE, &shape.n) &&
            read_dimension(&text, 'k', MAX_DEPTH, &shape.k) && *text == '\0')
            return shape;
    }
}

static enum ir_type register_type(const struct fragment *fragment)
{
    return fragment->element_bits == 64 ? IR_U64 : IR_U32;
}

/* wmma's f16 operands repeat their registers to make eight. */
static unsigned registers_written(struct lowering *lowering, const struct fragment *fragment,
                                  bool is_accumulator)
{
    if (!ptx_is(lowering->instruction, "wmma") || fragment->type != IR_F16 || is_accumulator)
        return fragment->registers;
    expect(lowering, fragment->registers <= WMMA_HALF_REGISTERS);
    return WMMA_HALF_REGISTERS;
}

void lower_matrix_multiply(struct lowering *lowering)
{
    const struct ptx_mnemonic *mnemonic = lowering->instruction->mnemonic;
    /* wmma leaves f16 sources unsaid. */
    const enum ir_type implied[] = {mnemonic->types[0], IR_F16, IR_F16, mnemonic->types[1]};
    struct ir_product *product = ir_new(lowering->ir, struct ir_product, 1);
    struct operand_list results = {0}, sources = {0};

    expect_operands(lowering, PRODUCT_MATRICES);
    /* The layouts that wmma names were dealt with by its loads. mma has only this one. */
    expect(lowering, ptx_is(lowering->instruction, "wmma") || strstr(mnemonic->text, ".row.col"));
    expect(lowering, product_describe(product, shape_of(lowering),
                                      mnemonic->type_count == 2 ? implied : mnemonic->types));
    product->xors = has(lowering, "xor");
    for (unsigned i = PRODUCT_A; i < PRODUCT_MATRICES; i++) {
        const struct fragment *fragment = &product->fragments[i];
        unsigned written = registers_written(lowering, fragment, i == PRODUCT_C);

        add_sources(lowering, &sources, &lowering->operands[i], register_type(fragment), written);
        sources.count -= written - fragment->registers;
    }

    const struct fragment *sums = &product->fragments[PRODUCT_D];

    add_results(lowering, &results, lowering->operands, register_type(sums), sums->registers);
    emit_together(lowering,
                  IR_FORM(IR_MATRIX_MULTIPLY, .rounding = rounding_of(lowering),
                          .flags = has(lowering, "satfinite") ? IR_SATURATE : 0,
                          .product = product),
                  &results, &sources);
}

static const struct ir_transfer *describe_transfer(struct lowering *lowering, enum matrix_role role)
{
    struct ir_transfer *transfer = ir_new(lowering->ir, struct ir_transfer, 1);
    const struct fragment *fragment = &transfer->fragment;

    expect(lowering,
           fragment_describe(&transfer->fragment, role, shape_of(lowering), lowering->type));
    transfer->space = lowering->instruction->mnemonic->space;
    transfer->lines_are_contiguous = has(lowering, "row") != (role == MATRIX_B);
    expect(lowering,
           fragment->lines * fragment->length * fragment->element_bits / 8 <= MAX_TRANSFER_BYTES &&
               (transfer->lines_are_contiguous || fragment->element_bits >= 8));
    return transfer;
}

/* wmma.load {registers}, [address] [, stride]; wmma.store has the first two the other way round. */
static void lower_transfer(struct lowering *lowering, enum matrix_role role)
{
    const struct ir_transfer *transfer = describe_transfer(lowering, role);
    const struct fragment *fragment = &transfer->fragment;
    bool loads = has(lowering, "load"), has_stride = lowering->instruction->operand_count == 3;
    unsigned written = registers_written(lowering, fragment, role == MATRIX_ACCUMULATOR);
    unsigned packed_stride = transfer->lines_are_contiguous ? fragment->length : fragment->lines;
    struct operand_list results = {0}, sources = {0};

    expect_operands(lowering, has_stride ? 3 : 2);
    add_operand(lowering, &sources, read_address(lowering, loads ? 1 : 0, transfer->space));
    add_operand(lowering, &sources,
                has_stride ? read_source(lowering, 2, IR_U32)
                           : ir_u32(lowering->ir, packed_stride));
    if (loads) {
        add_results(lowering, &results, &lowering->operands[0], register_type(fragment), written);
        results.count = fragment->registers;
    } else {
        add_sources(lowering, &sources, &lowering->operands[1], register_type(fragment), written);
    }
    emit_together(lowering,
                  IR_FORM(loads ? IR_FRAGMENT_LOAD : IR_FRAGMENT_STORE, .transfer = transfer),
                  &results, &sources);
    for (unsigned i = fragment->registers; loads && i < written; i++)
        ir_copy(lowering->ir, results.items[i], results.items[i - fragment->registers]);
}

void lower_wmma(struct lowering *lowering)
{
    int matrix = choice(lowering, "a", "b", "c", "d");

    if (has(lowering, "mma")) {
        lower_matrix_multiply(lowering);
        return;
    }
    expect(lowering, matrix >= 0);
    lower_transfer(lowering, MIN(matrix, MATRIX_ACCUMULATOR));
}
