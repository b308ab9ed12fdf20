/* SYNCS and ARRIVES, which work on an mbarrier. */
#include "simulator/sass/lowering.h"

enum { RESULT, ADDRESS, ARGUMENT };

static ir_value barrier_address(struct sass *sass, unsigned position)
{
    return ir_whole_address(sass->ir, get_base(sass, position, IR_SHARED),
                            sass->operands[position].value);
}

ir_value update_mbarrier(struct sass *sass, ir_value address, ir_value arrivals, ir_value bytes)
{
    ir_value before = ir_temporary(sass->ir, IR_WIDTH_64);

    ir_emit(sass->ir, IR_FORM(IR_MBARRIER_UPDATE, .mbarrier = {IR_SHARED, take(sass, MOD_OPTOUT)}),
            IR_VALUES(before), IR_VALUES(address, arrivals, bytes));
    return before;
}

/* After A come the arrivals and after T the bytes: a number, R for the register, X for minus it. */
static void arrive(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value argument = get_word(sass, ARGUMENT, 0), arrivals = ir_u32(ir, 0), bytes = arrivals;

    if (take(sass, MOD_A1T0)) {
        arrivals = ir_u32(ir, 1);
    } else if (take(sass, MOD_ART0)) {
        arrivals = argument;
    } else if (take(sass, MOD_A0T1)) {
        bytes = ir_u32(ir, 1);
    } else if (take(sass, MOD_A0TR)) {
        bytes = argument;
    } else if (take(sass, MOD_A0TX)) {
        bytes = ir_negate(ir, IR_U32, argument);
    } else {
        arrivals = ir_u32(ir, 1);
        bytes = argument;
    }

    /* Only the form without a result can reach another block. */
    ir_value address =
        take(sass, MOD_RED) ? get_cluster_address(sass, ADDRESS) : barrier_address(sass, ADDRESS);
    ir_value before = update_mbarrier(sass, address, arrivals, bytes);

    /* The lower word names the lanes whose arrivals the upper one lacks. Here there are none. */
    if (take(sass, MOD_TMASK))
        before = ir_pack_words(ir, ir_u32(ir, 0), ir_high_word(ir, before));
    put(sass, RESULT, before);
}

/* The argument is the upper word of a former state. */
static void test_phase(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value address = barrier_address(sass, ADDRESS);
    ir_value state = ir_pack_words(ir, ir_u32(ir, 0), get_word(sass, ARGUMENT, 0));
    ir_value has_ended = ir_temporary(ir, IR_WIDTH_PREDICATE);

    take(sass, MOD_TRYWAIT);
    ir_emit(ir, IR_FORM(IR_MBARRIER_TEST, .mbarrier = {IR_SHARED}), IR_VALUES(has_ended),
            IR_VALUES(address, state));
    put(sass, RESULT, has_ended);
}

static void initialize(struct sass *sass)
{
    ir_value address = barrier_address(sass, ADDRESS);

    require(sass, is_unused(sass, RESULT));
    ir_emit(sass->ir, IR_FORM(IR_MBARRIER_SET, .mbarrier = {IR_SHARED}), IR_NO_VALUES,
            IR_VALUES(address, get_bits(sass, ARGUMENT, IR_U64)));
}

void sass_mbarrier(struct sass *sass)
{
    switch (sass->instruction.operation) {
    case MOD_ARRIVE:
        arrive(sass);
        break;
    case MOD_PHASECHK:
        test_phase(sass);
        break;
    case MOD_EXCH:
        initialize(sass);
        break;
    default:
        require(sass, sass->instruction.operation == MOD_CCTL);
        sass_nothing(sass);
    }
}

/* Copies finish at once, so what follows them is done at once too. */
void sass_arrive_after_copies(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value address = barrier_address(sass, 0);

    if (take(sass, MOD_ARVCNT)) {
        update_mbarrier(sass, address, ir_u32(ir, 1), ir_u32(ir, 0));
    } else if (take(sass, MOD_TRANSCNT)) {
        update_mbarrier(sass, address, ir_u32(ir, 0), ir_u32(ir, -1));
    } else {
        require(sass, sass->code->arch < 90);
        sass_nothing(sass);
        ir_emit(ir,
                IR_FORM(IR_ATOMIC, IR_U64,
                        .access = {.space = IR_SHARED,
                                   .element_bytes = sizeof(uint64_t),
                                   .elements = 1,
                                   .atomic = IR_ATOMIC_ARRIVE}),
                IR_NO_VALUES, IR_VALUES(address, ir_u64(ir, 0)));
    }
}
