/* Bulk and tensor copies. Their operands are runs of uniform registers. */
#include "simulator/sass/lowering.h"
#include "simulator/tensor_map.h"

#define RECEIVERS_SHIFT 16 /* a multicast's mask of blocks is in the upper half of a word */

static ir_value run_word(struct sass *sass, unsigned position, unsigned word)
{
    return get_register(sass, FILE_UNIFORM, sass->operands[position].uniform + word);
}

static ir_value run_pair(struct sass *sass, unsigned position)
{
    return get_pair(sass, FILE_UNIFORM, sass->operands[position].uniform);
}

struct copy {
    struct ir_instruction form;
    ir_value to, from, barrier, receivers;
};

static struct copy start_copy(struct sass *sass, enum ir_opcode opcode, enum ir_space to,
                              enum ir_space from)
{
    struct copy copy = {{opcode, .access = {0, to, from}},
                        .barrier = ir_u64(sass->ir, 0),
                        .receivers = ir_u32(sass->ir, 0)};

    if (to == IR_SHARED) {
        copy.to = cluster_address(sass, run_word(sass, 0, 0));
        copy.barrier = cluster_address(sass, run_word(sass, 0, 1));
    }
    if (take(sass, MOD_MULTICAST)) {
        copy.form.flags |= IR_MULTICAST;
        copy.receivers = ir_shift_right(sass->ir, get_word(sass, 2, 0), RECEIVERS_SHIFT);
    }
    if (sass->instruction.operation != MOD_NONE) {
        copy.form.flags |= IR_REDUCES;
        copy.form.access.atomic = sass_atomic_operation(sass);
    }
    return copy;
}

static ir_value shared_source(struct sass *sass, unsigned position)
{
    return ir_whole_address(sass->ir, own_shared_address(sass, run_word(sass, position, 0)), 0);
}

void sass_bulk_copy(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    bool to_shared = take(sass, MOD_TO_SHARED), from_shared = take(sass, MOD_FROM_SHARED);
    struct copy copy = start_copy(sass, IR_BULK_COPY, to_shared ? IR_SHARED : IR_GLOBAL,
                                  from_shared ? IR_SHARED : IR_GLOBAL);
    ir_value units = ir_resize(ir, IR_U32, IR_U16, get_word(sass, 2, 0));
    ir_value bytes = ir_binary(ir, IR_MUL, IR_U32, units, ir_u32(ir, SIM_TENSOR_UNIT_BYTES));

    require(sass, to_shared || from_shared);
    require(sass, (to_shared && !from_shared) || !(copy.form.flags & IR_MULTICAST));
    if (take(sass, MOD_TO_GLOBAL))
        copy.to = run_pair(sass, 0);
    copy.from = take(sass, MOD_FROM_GLOBAL) ? run_pair(sass, 1) : shared_source(sass, 1);
    if (copy.form.flags & IR_REDUCES) {
        copy.form.type = sass_type(sass, sass->instruction.type);
        take(sass, MOD_RN);
    }
    run_in_one_lane(sass);
    ir_emit(ir, &copy.form, IR_NO_VALUES,
            IR_VALUES(copy.to, copy.from, copy.barrier, copy.receivers, bytes));
}

void sass_tensor_copy(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    bool loads = sass->instruction.opcode == OP_UTMALDG;
    unsigned rank = sass->instruction.shape - MOD_RANK1 + 1, first_coordinate = loads ? 2 : 1;

    /* Such a map's layout is unknown. Where the data matter to nothing, the rest can run. */
    if (isa_has(&sass->instruction, MOD_IM2COL)) {
        sass_nothing(sass);
        ir_emit(ir, IR_FORM(IR_UNSUPPORTED_ACCESS), IR_NO_VALUES, IR_NO_VALUES);
        return;
    }

    struct copy copy = loads ? start_copy(sass, IR_TENSOR_COPY, IR_SHARED, IR_GLOBAL)
                             : start_copy(sass, IR_TENSOR_COPY, IR_GLOBAL, IR_SHARED);
    ir_value map = run_pair(sass, 1);
    ir_value sources[4 + SIM_TENSOR_RANK] = {
        loads ? copy.to : map, loads ? map : shared_source(sass, 0), copy.barrier, copy.receivers};

    for (unsigned i = 0; i < SIM_TENSOR_RANK; i++)
        sources[4 + i] = i < rank ? run_word(sass, 0, first_coordinate + i) : ir_u32(ir, 0);
    copy.form.access.elements = rank;
    if (take(sass, MOD_TWO_BLOCKS))
        copy.form.flags |= IR_SIGNALS_PAIR;
    run_in_one_lane(sass);
    ir_emit(ir, &copy.form, IR_NO_VALUES, (struct ir_values){sources, COUNT_OF(sources)});
}
