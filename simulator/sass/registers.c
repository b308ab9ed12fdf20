/* Operands: from registers, immediates and constants to values. A 64-bit value is a pair. */
#include "simulator/sass/lowering.h"

static bool holds_predicate(enum register_file file, unsigned number)
{
    return file == FILE_PREDICATE || file == FILE_UNIFORM_PREDICATE ||
           (file == FILE_HIDDEN && number == BARRIER_TRUTH);
}

/* RZ reads as 0, and PT as true. So do the registers after RZ, for a pair that starts there. */
static bool is_wired(enum register_file file, unsigned number)
{
    return number >=
           (file == FILE_PREDICATE || file == FILE_UNIFORM_PREDICATE ? ISA_TRUE : ISA_ZERO);
}

static struct machine_register *touch(struct sass *sass, enum register_file file, unsigned number)
{
    struct ir_function *function = sass->ir->function;
    struct machine_register *reg = &sass->registers[file][number];

    if (!reg->value) {
        require(sass, function->register_count < IR_MAX_REGISTERS);
        reg->value =
            ir_variable(sass->ir, holds_predicate(file, number) ? IR_WIDTH_PREDICATE : IR_WIDTH_32,
                        function->register_count++);
    }
    ir_register_set_add(sass->subroutine->touched, function->values.items[reg->value].home);
    return reg;
}

ir_value get_register(struct sass *sass, enum register_file file, unsigned number)
{
    if (is_wired(file, number))
        return holds_predicate(file, number) ? ir_truth(sass->ir, true) : ir_u32(sass->ir, 0);

    const struct machine_register *reg = touch(sass, file, number);

    return reg->known_since == sass->stretch ? reg->constant : reg->value;
}

ir_value get_pair(struct sass *sass, enum register_file file, unsigned number)
{
    ir_value low = get_register(sass, file, number);

    return ir_pack_words(sass->ir, low, get_register(sass, file, number + 1));
}

static struct machine_register *overwrite(struct sass *sass, enum register_file file,
                                          unsigned number)
{
    struct machine_register *reg = touch(sass, file, number);

    require(sass, sass->written_count < COUNT_OF(sass->written));
    sass->written[sass->written_count++] = reg->value;
    reg->known_since = 0;
    return reg;
}

void set_register(struct sass *sass, enum register_file file, unsigned number, ir_value value)
{
    if (is_wired(file, number))
        return;

    struct machine_register *reg = overwrite(sass, file, number);

    require(sass, ir_width_of(sass->ir, value) == ir_width_of(sass->ir, reg->value));
    if (sass->ir->guard == IR_NONE && ir_is_constant(sass->ir->function, value)) {
        reg->constant = value;
        reg->known_since = sass->stretch;
    }
    ir_assign(sass->ir, reg->value, value);
}

/* ---- Sources ---- */

static const struct isa_operand *operand_at(const struct sass *sass, unsigned position)
{
    return position == ISA_GUARD ? &sass->instruction.guard : &sass->operands[position];
}

static enum register_file file_of(struct sass *sass, const struct isa_operand *operand)
{
    switch (operand->kind) {
    case ISA_REGISTER:
        return FILE_GENERAL;
    case ISA_UNIFORM_REGISTER:
        return FILE_UNIFORM;
    case ISA_PREDICATE:
        return FILE_PREDICATE;
    case ISA_UNIFORM_PREDICATE:
        return FILE_UNIFORM_PREDICATE;
    case ISA_RETURN_ADDRESS:
        return FILE_HIDDEN;
    default:
        require(sass, operand->kind == ISA_BARRIER);
        return FILE_CONVERGENCE;
    }
}

ir_value get_word(struct sass *sass, unsigned position, unsigned word)
{
    const struct isa_operand *operand = &sass->operands[position];

    if (operand->kind == ISA_CONSTANT)
        return read_constant(sass, operand, word * WORD_BYTES);
    if (operand->kind != ISA_IMMEDIATE) {
        enum register_file file = file_of(sass, operand);

        require(sass, !holds_predicate(file, 0));
        return get_register(sass, file, operand->number + word);
    }

    const struct sim_relocation *relocation = instruction_relocation(sass);

    if (relocation)
        return relocated_word(sass, relocation, relocation->kind == SIM_RELOCATE_HIGH_WORD || word);
    return ir_u32(sass->ir, word ? (uint64_t)operand->value >> 32 : (uint64_t)operand->value);
}

ir_value get_bits(struct sass *sass, unsigned position, enum ir_type type)
{
    ir_value low = get_word(sass, position, 0);

    return ir_types[type].bits > 32 ? ir_pack_words(sass->ir, low, get_word(sass, position, 1))
                                    : low;
}

static ir_value select_part(struct sass *sass, enum isa_selector selector, ir_value bits)
{
    static const unsigned shifts[] = {[ISA_B1] = 8, [ISA_B2] = 16, [ISA_B3] = 24, [ISA_H1] = 16};

    if (selector == ISA_WHOLE)
        return bits;
    require(sass, ir_width_of(sass->ir, bits) == IR_WIDTH_32);
    if (selector == ISA_H0_H0 || selector == ISA_H1_H1)
        return ir_permute(sass->ir, IR_BY_SELECTORS, bits, bits,
                          ir_u32(sass->ir, selector == ISA_H0_H0 ? 0x1010 : 0x3232));
    if (selector == ISA_H0_NH1)
        return ir_binary(sass->ir, IR_XOR, IR_U32, bits, ir_u32(sass->ir, 1U << 31));
    require(sass, selector >= ISA_B0 && selector <= ISA_H1);
    return ir_shift_right(sass->ir, bits, shifts[selector]);
}

ir_value get_source(struct sass *sass, unsigned position, enum ir_type type)
{
    const struct isa_operand *operand = &sass->operands[position];
    ir_value value = select_part(sass, operand->selector, get_bits(sass, position, type));

    if (operand->absolute)
        value = ir_unary(sass->ir, IR_ABS, type, value);
    if (operand->negate)
        value = ir_negate(sass->ir, type, value);
    return operand->complement ? ir_not(sass->ir, value) : value;
}

static ir_value get_uncomplemented(struct sass *sass, unsigned position)
{
    const struct isa_operand *operand = operand_at(sass, position);

    if (operand->selector == ISA_SIGN)
        return ir_compare(sass->ir, IR_IS_LESS, IR_S32, 0, get_word(sass, position, 0),
                          ir_u32(sass->ir, 0));

    enum register_file file = file_of(sass, operand);

    require(sass, holds_predicate(file, 0));
    return get_register(sass, file, operand->number);
}

ir_value get_predicate(struct sass *sass, unsigned position)
{
    ir_value value = get_uncomplemented(sass, position);

    return operand_at(sass, position)->complement ? ir_not(sass->ir, value) : value;
}

/* ---- Results ---- */

bool is_unused(const struct sass *sass, unsigned position)
{
    const struct isa_operand *operand = operand_at(sass, position);

    if (operand->kind == ISA_PREDICATE || operand->kind == ISA_UNIFORM_PREDICATE)
        return operand->number == ISA_TRUE;
    return operand->kind == ISA_ABSENT ||
           ((operand->kind == ISA_REGISTER || operand->kind == ISA_UNIFORM_REGISTER) &&
            operand->number == ISA_ZERO);
}

void put(struct sass *sass, unsigned position, ir_value value)
{
    const struct isa_operand *operand = &sass->operands[position];

    if (is_unused(sass, position))
        return;

    enum register_file file = file_of(sass, operand);

    if (ir_width_of(sass->ir, value) != IR_WIDTH_64) {
        set_register(sass, file, operand->number, value);
        return;
    }
    set_register(sass, file, operand->number, ir_low_word(sass->ir, value));
    set_register(sass, file, operand->number + 1, ir_high_word(sass->ir, value));
}

void put_both(struct sass *sass, unsigned position, ir_value value, unsigned other_position,
              ir_value other)
{
    if (other == IR_NONE || is_unused(sass, other_position)) {
        put(sass, position, value);
        return;
    }
    /* The second may be the first itself, or a register that the first overwrites. */
    if (other == value || !sass->ir->function->values.items[other].is_temporary)
        other = ir_snapshot(sass->ir, other);
    put(sass, position, value);
    put(sass, other_position, other);
}

ir_value result_register(struct sass *sass, enum register_file file, unsigned number)
{
    require(sass, !holds_predicate(file, 0));
    if (is_wired(file, number))
        return ir_temporary(sass->ir, IR_WIDTH_32);
    return overwrite(sass, file, number)->value;
}

ir_value result_word(struct sass *sass, unsigned position, unsigned word)
{
    const struct isa_operand *operand = &sass->operands[position];

    return result_register(sass, file_of(sass, operand), operand->number + word);
}

/* ---- Guards ---- */

void add_condition(struct sass *sass, ir_value condition)
{
    struct ir_builder *ir = sass->ir;
    uint64_t truth;

    if (ir_is_literal(ir->function, condition, &truth) && truth)
        return;
    if (ir->guard != IR_NONE)
        condition = ir_binary(ir, IR_AND, IR_PRED, condition,
                              ir->guard_is_negated ? ir_not(ir, ir->guard) : ir->guard);
    ir->guard = condition;
    ir->guard_is_negated = false;
}

void add_predicate(struct sass *sass, unsigned position)
{
    if (is_unused(sass, position) && !operand_at(sass, position)->complement)
        return;
    if (sass->ir->guard != IR_NONE) {
        add_condition(sass, get_predicate(sass, position));
        return;
    }
    sass->ir->guard = get_uncomplemented(sass, position);
    sass->ir->guard_is_negated = operand_at(sass, position)->complement;
}

void make_unanimous(struct sass *sass, enum ir_vote vote)
{
    struct ir_builder *ir = sass->ir;

    if (ir->guard == IR_NONE)
        return;

    ir_value wish = ir->guard_is_negated ? ir_not(ir, ir->guard) : ir->guard;

    ir->guard = ir_compute(ir, IR_FORM(IR_VOTE, IR_PRED, .vote = vote),
                           IR_VALUES(ir_u32(ir, ALL_LANES), wish));
    ir->guard_is_negated = false;
}

void run_in_one_lane(struct sass *sass)
{
    struct ir_builder *ir = sass->ir;
    ir_value leader = ir_temporary(ir, IR_WIDTH_32);
    ir_value is_leader = ir_temporary(ir, IR_WIDTH_PREDICATE);

    ir_emit(ir, IR_FORM(IR_ELECT), IR_VALUES(leader, is_leader), IR_VALUES(ir_u32(ir, ALL_LANES)));
    add_condition(sass, is_leader);
}
