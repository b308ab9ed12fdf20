/*
 * cp.async, cp.async.bulk and mbarrier. A copy finishes at once, which is one of the timings that
 * PTX allows, so there is never a group to wait for.
 */
#include "simulator/ptx/lower/lowering.h"

/* [to], [from], size [, bytes to read | whether to read none] [, cache policy] */
static void lower_small_copy(struct lowering *lowering)
{
    struct ir_builder *ir = lowering->ir;
    const struct ptx_operand *operands = lowering->operands;
    unsigned count = lowering->instruction->operand_count - has(lowering, "L2::cache_hint");

    expect(lowering, (count == 3 || count == 4) && operands[2].kind == PTX_OPERAND_INTEGER);

    int64_t bytes = operands[2].value;
    ir_value to = read_address(lowering, 0, IR_SHARED), from = read_address(lowering, 1, IR_GLOBAL);
    ir_value amount = operands[count - 1].type == IR_PRED
                          ? ir_select(ir, read_source(lowering, count - 1, IR_PRED), ir_u32(ir, 0),
                                      ir_u32(ir, bytes))
                          : read_source(lowering, count - 1, IR_U32);

    expect(lowering, bytes == 4 || bytes == 8 || bytes == 16);
    ir_emit(ir, IR_FORM(IR_ASYNC_COPY, .access = {0, IR_SHARED, IR_GLOBAL, bytes, 1}), IR_NO_VALUES,
            IR_VALUES(to, from, amount));
}

/* [to], [from], size [, [mbarrier]] [, cache policy] */
static void lower_bulk_copy(struct lowering *lowering)
{
    bool signals = has(lowering, "mbarrier::complete_tx::bytes");
    enum ir_space to = lowering->instruction->mnemonic->space;
    enum ir_space from = to == IR_SHARED && has(lowering, "global") ? IR_GLOBAL : IR_SHARED;

    expect(lowering, to != IR_GENERIC && signals == (to == IR_SHARED) &&
                         modifiers_among(lowering, "async bulk mbarrier::complete_tx::bytes "
                                                   "bulk_group L2::cache_hint"));
    expect_operands(lowering, 3 + signals + has(lowering, "L2::cache_hint"));

    ir_value destination = read_address(lowering, 0, to), source = read_address(lowering, 1, from);
    ir_value barrier = signals ? read_address(lowering, 3, IR_SHARED) : ir_u64(lowering->ir, 0);

    ir_emit(lowering->ir, IR_FORM(IR_BULK_COPY, .access = {0, to, from}), IR_NO_VALUES,
            IR_VALUES(destination, source, barrier, ir_u32(lowering->ir, 0),
                      read_source(lowering, 2, IR_U32)));
}

void lower_copy(struct lowering *lowering)
{
    if (choice(lowering, "commit_group", "wait_group", "wait_all", "prefetch") >= 0)
        return;
    if (has(lowering, "mbarrier")) {
        /* Without .noinc it adds an arrival and makes it, in one step. */
        if (has(lowering, "noinc"))
            lower_mbarrier_update(lowering);
    } else if (modifiers_among(lowering, "async ca cg L2::cache_hint L2::64B L2::128B L2::256B")) {
        lower_small_copy(lowering);
    } else {
        lower_bulk_copy(lowering);
    }
}

static struct ir_instruction mbarrier_form(const struct lowering *lowering, enum ir_opcode opcode)
{
    return (struct ir_instruction){opcode, .mbarrier = {lowering->instruction->mnemonic->space,
                                                        has(lowering, "arrive_drop"),
                                                        has(lowering, "parity")}};
}

/* [state,] [mbarrier] [, arrivals or bytes] */
void lower_mbarrier_update(struct lowering *lowering)
{
    struct ir_builder *ir = lowering->ir;
    const struct ir_instruction form = mbarrier_form(lowering, IR_MBARRIER_UPDATE);
    bool arrives = form.mbarrier.drops || has(lowering, "arrive");
    bool has_state = arrives && ptx_is(lowering->instruction, "mbarrier");
    unsigned position = has_state ? 1 : 0, count = lowering->instruction->operand_count;
    ir_value address = read_address(lowering, position, form.mbarrier.space);
    ir_value argument =
        count == position + 1 ? ir_u32(ir, 1) : read_source(lowering, position + 1, IR_U32);
    ir_value arrivals = ir_u32(ir, arrives ? 1 : 0), bytes = ir_u32(ir, 0);

    expect(lowering, count <= position + 2);
    if (has(lowering, "expect_tx"))
        bytes = argument;
    else if (has(lowering, "complete_tx"))
        bytes = ir_unary(ir, IR_NEG, IR_U32, argument);
    else if (arrives)
        arrivals = argument;
    ir_emit(ir, &form,
            IR_VALUES(has_state ? result_for(lowering, lowering->operands, IR_U64)
                                : ir_temporary(ir, IR_WIDTH_64)),
            IR_VALUES(address, arrivals, bytes));
}

/* done, [mbarrier], state or parity [, patience] */
static void lower_mbarrier_test(struct lowering *lowering)
{
    const struct ir_instruction form = mbarrier_form(lowering, IR_MBARRIER_TEST);
    ir_value address = read_address(lowering, 1, form.mbarrier.space);
    ir_value phase = form.mbarrier.by_parity
                         ? ir_resize(lowering->ir, IR_U64, IR_U32, read_source(lowering, 2, IR_U32))
                         : read_source(lowering, 2, IR_U64);

    expect(lowering, lowering->instruction->operand_count <= 4);
    ir_emit(lowering->ir, &form, IR_VALUES(result_for(lowering, lowering->operands, IR_PRED)),
            IR_VALUES(address, phase));
}

void lower_mbarrier(struct lowering *lowering)
{
    if (choice(lowering, "test_wait", "try_wait") >= 0) {
        lower_mbarrier_test(lowering);
    } else if (has(lowering, "init")) {
        const struct ir_instruction form = mbarrier_form(lowering, IR_MBARRIER_INIT);
        ir_value address = read_address(lowering, 0, form.mbarrier.space);

        expect_operands(lowering, 2);
        ir_emit(lowering->ir, &form, IR_NO_VALUES,
                IR_VALUES(address, read_source(lowering, 1, IR_U32)));
    } else if (has(lowering, "pending_count")) {
        expect_operands(lowering, 2);
        write_result(lowering, IR_U32,
                     ir_compute(lowering->ir, IR_FORM(IR_MBARRIER_PENDING),
                                IR_VALUES(read_source(lowering, 1, IR_U64))));
    } else if (!has(lowering, "inval")) {
        lower_mbarrier_update(lowering);
    }
}
