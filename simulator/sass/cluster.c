/*
 * Clusters of blocks. Machine code puts a block's rank in the top byte of a shared address, where
 * the IR has that rank's difference from the running block's: see RANK_SHIFT.
 */
#include "simulator/sass/lowering.h"

#define MAX_STORED_WORDS 4

ir_value cluster_rank(struct sass *sass)
{
    return sass->in_clusters ? ir_read_special(sass->ir, IR_WIDTH_32, IR_CLUSTER_RANK)
                             : ir_u32(sass->ir, 0);
}

/* It keeps the sign, since an offset may yet be added. */
ir_value own_shared_address(struct sass *sass, ir_value address)
{
    struct ir_builder *ir = sass->ir;

    if (!sass->in_clusters)
        return address;

    ir_value rank_bits = ir_u32(ir, 32 - RANK_SHIFT);

    return ir_binary(ir, IR_SHR, IR_S32, ir_binary(ir, IR_SHL, IR_U32, address, rank_bits),
                     rank_bits);
}

ir_value cluster_address(struct sass *sass, ir_value address)
{
    struct ir_builder *ir = sass->ir;
    ir_value own = ir_binary(ir, IR_SHL, IR_U32, cluster_rank(sass), ir_u32(ir, RANK_SHIFT));

    return ir_whole_address(ir, ir_binary(ir, IR_XOR, IR_U32, address, own), 0);
}

void sass_cluster_barrier(struct sass *sass)
{
    bool arrives = sass->instruction.opcode == OP_UCGABAR_ARV;

    ir_emit(sass->ir, IR_FORM(IR_BARRIER, .barrier = arrives ? IR_CLUSTER_ARRIVE : IR_CLUSTER_WAIT),
            IR_NO_VALUES, IR_VALUES(ir_u32(sass->ir, CLUSTER_BARRIER), ir_u32(sass->ir, 0)));
}

/* STAS and REDAS. A pair of registers has the address, and that of an mbarrier to tell. */
void sass_store_and_signal(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    const struct isa_operand *operand = &sass->operands[0];
    unsigned bytes = sass->instruction.width_bytes, count = 1;
    struct ir_instruction form = {
        IR_STORE, .access = {0, IR_SHARED, .element_bytes = WORD_BYTES, bytes / WORD_BYTES}};
    ir_value addresses[2], sources[1 + MAX_STORED_WORDS];

    require(sass, bytes <= MAX_STORED_WORDS * WORD_BYTES && !operand->value);
    for (unsigned i = 0; i < COUNT_OF(addresses); i++) {
        ir_value base = get_register(sass, FILE_GENERAL, operand->number + (operand->wide ? i : 0));
        ir_value uniform = get_register(sass, FILE_UNIFORM, operand->uniform + i);

        addresses[i] = cluster_address(sass, ir_binary(ir, IR_ADD, IR_U32, base, uniform));
    }
    sources[0] = addresses[0];
    if (sass->instruction.opcode == OP_REDAS) {
        form = (struct ir_instruction){
            IR_ATOMIC, sass_type(sass, sass->instruction.type),
            .access = {0, IR_SHARED, .element_bytes = bytes, 1, sass_atomic_operation(sass)}};
        sources[count++] = get_bits(sass, 1, form.type);
    } else {
        for (unsigned i = 0; i < form.access.elements; i++)
            sources[count++] = get_word(sass, 1, i);
    }
    ir_emit(ir, &form, IR_NO_VALUES, (struct ir_values){sources, count});
    update_mbarrier(sass, addresses[1], ir_u32(ir, 0), ir_u32(ir, -bytes));
}
