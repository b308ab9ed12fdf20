/* Barriers, and the instructions in which a warp's lanes exchange values. */
#include "simulator/ptx/lower/lowering.h"

static const struct ptx_operand sink = {.kind = PTX_OPERAND_SINK, .reg = PTX_NO_REGISTER};

/* The members follow `count` other operands. The forms without .sync mean the active lanes. */
static ir_value read_members(struct lowering *lowering, unsigned count)
{
    bool syncs = has(lowering, "sync");

    expect_operands(lowering, count + syncs);
    if (syncs)
        return read_source(lowering, count, IR_U32);
    return ir_read_special(lowering->ir, IR_WIDTH_32, IR_ACTIVE_LANES);
}

/* For an instruction whose destination is d or d|p. */
static void emit_with_pair(struct lowering *lowering, const struct ir_instruction *form,
                           struct ir_values sources)
{
    const struct ptx_operand *operand = lowering->operands;
    bool is_pair = operand->kind == PTX_OPERAND_PAIR && operand->count == 2;
    ir_value word = result_for(lowering, is_pair ? &operand->elements[0] : operand, IR_U32);
    ir_value truth = result_for(lowering, is_pair ? &operand->elements[1] : &sink, IR_PRED);

    ir_emit(lowering->ir, form, IR_VALUES(word, truth), sources);
}

void lower_shuffle(struct lowering *lowering)
{
    int mode = choice(lowering, "up", "down", "bfly", "idx");
    ir_value members = read_members(lowering, 4), value = read_source(lowering, 1, IR_U32);
    ir_value lane = read_source(lowering, 2, IR_U32), limits = read_source(lowering, 3, IR_U32);

    expect(lowering, mode >= 0);
    emit_with_pair(lowering, IR_FORM(IR_SHUFFLE, .flags = IR_WAITS, .shuffle = mode),
                   IR_VALUES(members, value, lane, limits));
}

void lower_vote(struct lowering *lowering)
{
    int mode = choice(lowering, "all", "any", "uni", "ballot");
    enum ir_type type = mode == IR_VOTE_BALLOT ? IR_U32 : IR_PRED;
    ir_value members = read_members(lowering, 2), vote = read_source(lowering, 1, IR_PRED);

    expect(lowering, mode >= 0);
    ir_emit(lowering->ir, IR_FORM(IR_VOTE, type, .flags = IR_WAITS, .vote = mode),
            IR_VALUES(result_for(lowering, lowering->operands, type)), IR_VALUES(members, vote));
}

void lower_match(struct lowering *lowering)
{
    enum ir_type type = lowering->type;
    ir_value members = read_members(lowering, 2), value = read_source(lowering, 1, type);

    expect(lowering, type == IR_B32 || type == IR_B64);
    emit_with_pair(
        lowering,
        IR_FORM(IR_MATCH, type, .flags = IR_WAITS, .all_must_match = has(lowering, "all")),
        IR_VALUES(members, value));
}

void lower_reduction(struct lowering *lowering)
{
    enum ir_type type = lowering->type;
    int operation = choice(lowering, "add", "min", "max", "and", "or", "xor");
    ir_value members = read_members(lowering, 2), value = read_source(lowering, 1, type);

    expect(lowering, operation >= 0 && ir_types[type].bits == 32);
    ir_emit(lowering->ir, IR_FORM(IR_REDUCE, type, .flags = IR_WAITS, .reduction = operation),
            IR_VALUES(result_for(lowering, lowering->operands, type)), IR_VALUES(members, value));
}

void lower_election(struct lowering *lowering)
{
    emit_with_pair(lowering, IR_FORM(IR_ELECT, .flags = IR_WAITS),
                   IR_VALUES(read_members(lowering, 1)));
}

void lower_active_mask(struct lowering *lowering)
{
    expect_operands(lowering, 1);
    ir_emit(lowering->ir, IR_FORM(IR_SPECIAL, IR_U32, .special = {IR_ACTIVE_LANES}),
            IR_VALUES(result_for(lowering, lowering->operands, IR_U32)), IR_NO_VALUES);
}

/* [result,] number [, threads] [, vote] */
void lower_barrier(struct lowering *lowering)
{
    int mode = choice(lowering, "sync", "arrive", "popc", "and", "or");
    bool votes = mode >= IR_BARRIER_COUNT;
    unsigned count = lowering->instruction->operand_count;
    unsigned number_position = votes ? 1 : 0, least_count = votes ? 3 : 1;

    expect(lowering, mode >= 0 && !has(lowering, "cluster") &&
                         (count == least_count || count == least_count + 1));

    ir_value number = read_source(lowering, number_position, IR_U32);

    if (has(lowering, "warp")) {
        ir_emit(lowering->ir, IR_FORM(IR_WARP_SYNC), IR_NO_VALUES, IR_VALUES(number));
        return;
    }

    ir_value threads = count > least_count ? read_source(lowering, number_position + 1, IR_U32)
                                           : ir_u32(lowering->ir, 0);
    const struct ir_instruction form = {IR_BARRIER, .barrier = mode};

    if (!votes) {
        ir_emit(lowering->ir, &form, IR_NO_VALUES, IR_VALUES(number, threads));
        return;
    }

    ir_value vote = read_source(lowering, count - 1, IR_PRED);
    enum ir_type type = mode == IR_BARRIER_COUNT ? IR_U32 : IR_PRED;

    ir_emit(lowering->ir, &form, IR_VALUES(result_for(lowering, lowering->operands, type)),
            IR_VALUES(number, threads, vote));
}
