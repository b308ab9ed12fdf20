/*
 * Barriers, and the instructions in which a warp's lanes exchange values. Those take the lanes that
 * are active: where the compiler could not prove them together, it put a WARPSYNC in front.
 */
#include "simulator/sass/lowering.h"

#define BARRIER_NUMBER_BITS 4

void sass_sync_warp(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value members = take(sass, MOD_ALL) ? ir_u32(ir, ALL_LANES) : get_word(sass, 1, 0);
    bool is_exclusive = take(sass, MOD_EXCLUSIVE);

    /* Under .COLLECTIVE, lanes that are at different copies of the code exchange values too. */
    sass->members_wait = take(sass, MOD_COLLECTIVE);
    sass->members = is_exclusive || sass->members_wait ? ir_snapshot(ir, members) : IR_NONE;
    add_predicate(sass, 0);
    ir_emit(ir, IR_FORM(IR_WARP_SYNC), IR_NO_VALUES, IR_VALUES(members));
}

void sass_end_collective(struct sass *sass)
{
    sass->members = IR_NONE;
}

/* Gives the first result. `sources` has room for the members in front. */
static ir_value exchange(struct sass *sass, struct ir_instruction form, ir_value *sources,
                         unsigned count)
{
    struct ir_builder *ir = sass->ir;
    ir_value results[2];
    unsigned result_count = 0;

    sources[0] = sass->members == IR_NONE ? ir_u32(ir, ALL_LANES) : sass->members;
    if (sass->members != IR_NONE && sass->members_wait)
        form.flags |= IR_WAITS;
    for (const char *letter = ir_opcodes[form.opcode].results; *letter; letter++)
        results[result_count++] = ir_temporary(ir, ir_type_width(ir_letter_type(&form, *letter)));
    ir_emit(ir, &form, (struct ir_values){results, result_count},
            (struct ir_values){sources, count});
    return results[0];
}

void sass_shuffle(struct sass *sass)
{
    static const enum ir_shuffle modes[ISA_MODIFIER_COUNT] = {[MOD_IDX] = IR_SHUFFLE_INDEX,
                                                              [MOD_UP] = IR_SHUFFLE_UP,
                                                              [MOD_DOWN] = IR_SHUFFLE_DOWN,
                                                              [MOD_BFLY] = IR_SHUFFLE_BUTTERFLY};
    ir_value sources[] = {IR_NONE, get_word(sass, 2, 0), get_word(sass, 3, 0),
                          get_word(sass, 4, 0)};
    ir_value result = exchange(
        sass, (struct ir_instruction){IR_SHUFFLE, .shuffle = modes[sass->instruction.operation]},
        sources, COUNT_OF(sources));

    put_both(sass, 1, result, 0, ir_second_result(result));
}

/* The result is the ballot, and the predicate says whether all, any or all or none agree. */
void sass_vote(struct sass *sass)
{
    static const enum ir_vote modes[ISA_MODIFIER_COUNT] = {
        [MOD_ALL] = IR_VOTE_ALL, [MOD_ANY] = IR_VOTE_ANY, [MOD_EQ] = IR_VOTE_UNIFORM};
    const struct ir_instruction forms[] = {
        {IR_VOTE, IR_U32, .vote = IR_VOTE_BALLOT},
        {IR_VOTE, IR_PRED, .vote = modes[sass->instruction.operation]}};
    ir_value sources[] = {IR_NONE, get_predicate(sass, 2)}, results[COUNT_OF(forms)];

    for (unsigned i = 0; i < COUNT_OF(forms); i++)
        results[i] =
            is_unused(sass, i) ? IR_NONE : exchange(sass, forms[i], sources, COUNT_OF(sources));
    for (unsigned i = 0; i < COUNT_OF(forms); i++)
        put(sass, i, results[i]);
}

void sass_match(struct sass *sass)
{
    enum ir_type type = sass_type(sass, sass->instruction.type);
    ir_value sources[] = {IR_NONE, get_bits(sass, 2, type)};
    ir_value result =
        exchange(sass,
                 (struct ir_instruction){IR_MATCH, type,
                                         .all_must_match = sass->instruction.operation == MOD_ALL},
                 sources, COUNT_OF(sources));

    put_both(sass, 1, result, 0, ir_second_result(result));
}

void sass_reduce(struct sass *sass)
{
    static const enum ir_atomic operations[ISA_MODIFIER_COUNT] = {
        [MOD_SUM] = IR_ATOMIC_ADD, [MOD_MIN] = IR_ATOMIC_MIN, [MOD_MAX] = IR_ATOMIC_MAX,
        [MOD_AND] = IR_ATOMIC_AND, [MOD_OR] = IR_ATOMIC_OR,   [MOD_XOR] = IR_ATOMIC_XOR};
    const struct ir_instruction form = {IR_REDUCE, sass_type(sass, sass->instruction.type),
                                        .reduction = operations[sass->instruction.operation]};
    ir_value sources[] = {IR_NONE, get_word(sass, 1, 0)};

    put(sass, 0, exchange(sass, form, sources, COUNT_OF(sources)));
}

void sass_elect(struct sass *sass)
{
    ir_value members;

    require(sass, is_unused(sass, 2) && !sass->operands[2].complement);

    ir_value leader = exchange(sass, (struct ir_instruction){IR_ELECT}, &members, 1);

    put_both(sass, 1, leader, 0, ir_second_result(leader));
}

/* R2UR takes the lowest lane's value. Its predicate tells whether others differ. */
void sass_make_uniform(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value own = get_word(sass, 2, 0), first = ir_temporary(ir, IR_WIDTH_32), differ = IR_NONE;

    ir_emit(ir, IR_FORM(IR_BROADCAST), IR_VALUES(first), IR_VALUES(own));
    /* The guard chooses whose value it is, but the register is the whole warp's. */
    if (is_unused(sass, 0)) {
        make_unanimous(sass, IR_VOTE_ANY);
    } else {
        differ = ir_compare(ir, IR_IS_LESS | IR_IS_GREATER, IR_U32, 0, own, first);
        if (take(sass, MOD_OR))
            differ = ir_binary(ir, IR_OR, IR_PRED, differ, get_predicate(sass, 0));
    }
    put_both(sass, 1, first, 0, differ);
}

/* ---- Barriers of a block ---- */

static enum ir_barrier barrier_kind(struct sass *sass)
{
    if (sass->instruction.operation != MOD_RED)
        return sass->instruction.operation == MOD_ARV ? IR_BARRIER_ARRIVE : IR_BARRIER_SYNC;
    if (take(sass, MOD_POPC))
        return IR_BARRIER_COUNT;
    if (take(sass, MOD_AND))
        return IR_BARRIER_ALL;
    require(sass, take(sass, MOD_OR));
    return IR_BARRIER_ANY;
}

void sass_barrier(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    const struct ir_instruction form = {IR_BARRIER, .barrier = barrier_kind(sass)};
    ir_value number = get_word(sass, 0, 0), threads = ir_u32(ir, 0);

    if (sass->operands[1].kind != ISA_ABSENT)
        threads = get_word(sass, 1, 0);
    /* One register may hold both. */
    if (sass->operands[0].kind == ISA_REGISTER && sass->operands[1].kind == ISA_REGISTER)
        threads = ir_shift_right(ir, threads, 16);
    number = ir_binary(ir, IR_AND, IR_U32, number, ir_u32(ir, (1U << BARRIER_NUMBER_BITS) - 1));
    if (form.barrier < IR_BARRIER_COUNT) {
        ir_emit(ir, &form, IR_NO_VALUES, IR_VALUES(number, threads));
        return;
    }

    bool counts = form.barrier == IR_BARRIER_COUNT;
    ir_value result = ir_temporary(ir, counts ? IR_WIDTH_32 : IR_WIDTH_PREDICATE);

    ir_emit(ir, &form, IR_VALUES(result), IR_VALUES(number, threads, get_predicate(sass, 2)));
    set_register(sass, FILE_HIDDEN, counts ? BARRIER_COUNT : BARRIER_TRUTH, result);
}

void sass_read_barrier(struct sass *sass)
{
    require(sass, take(sass, MOD_RESULT));
    put(sass, 0, get_register(sass, FILE_HIDDEN, BARRIER_COUNT));
    put(sass, 1, get_register(sass, FILE_HIDDEN, BARRIER_TRUTH));
}
