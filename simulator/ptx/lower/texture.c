/* tex, suld and sust, on texture and surface objects. */
#include "simulator/ptx/lower/lowering.h"

static struct ir_fetch describe_fetch(struct lowering *lowering)
{
    const struct ptx_mnemonic *mnemonic = lowering->instruction->mnemonic;
    int geometry = choice(lowering, "1d", "2d", "3d", "a1d", "a2d");
    const struct ir_fetch fetch = {
        .dimensions = geometry % 3 + 1,
        .elements = mnemonic->vector,
        .element_bytes = ir_types[lowering->type].bits / 8,
        .is_layered = geometry >= 3,
        .has_integer_coordinates = mnemonic->types[1] != IR_F32,
        .overrun = MAX(choice(lowering, "trap", "clamp", "zero"), 0),
    };

    expect(lowering, geometry >= 0 && fetch.element_bytes &&
                         fetch.elements * fetch.element_bytes <= IR_MAX_TEXEL_BYTES);
    expect(lowering, lowering->opcode->opcode != IR_TEXTURE ||
                         (fetch.elements == IR_MAX_CHANNELS && fetch.element_bytes == WORD_BYTES));
    return fetch;
}

void lower_fetch(struct lowering *lowering)
{
    expect_operands(lowering, 2);

    const struct ir_instruction form = {lowering->opcode->opcode,
                                        .fetch = describe_fetch(lowering)};
    bool stores = form.opcode == IR_SURFACE_STORE;
    const struct ptx_operand *place = &lowering->operands[stores ? 0 : 1];
    unsigned coordinate_count = form.fetch.is_layered + form.fetch.dimensions;
    struct operand_list results = {0}, sources = {0};

    /* [handle, {coordinates}]. A texture reference, which CUDA 12 dropped, is a variable. */
    expect(lowering, place->kind == PTX_OPERAND_LIST && place->count == 2);

    const struct ptx_operand *handle = &place->elements[0], *coordinates = &place->elements[1];

    expect(lowering, handle->kind == PTX_OPERAND_REGISTER &&
                         coordinates->kind == PTX_OPERAND_VECTOR &&
                         coordinates->count >= coordinate_count);
    add_operand(lowering, &sources, read_value(lowering, handle, IR_U64));
    for (unsigned i = 0; i < coordinate_count; i++)
        add_operand(lowering, &sources, read_value(lowering, &coordinates->elements[i], IR_B32));
    if (stores)
        add_sources(lowering, &sources, &lowering->operands[1], lowering->type,
                    form.fetch.elements);
    else
        add_results(lowering, &results, &lowering->operands[0], lowering->type,
                    form.fetch.elements);
    ir_emit(lowering->ir, &form, values_of(&results), values_of(&sources));
}
