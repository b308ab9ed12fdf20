/* Bit fields, permutations and logic. */
#include "simulator/ptx/lower/lowering.h"

static void expect_word_or_pair(struct lowering *lowering)
{
    expect(lowering, ir_type_is_integer(lowering->type) && ir_types[lowering->type].bits >= 32);
}

/* For an instruction whose operands are those of its opcode in the IR. */
void lower_by_signature(struct lowering *lowering)
{
    struct ir_instruction form = {lowering->opcode->opcode, lowering->type};
    const struct ir_opcode_facts *facts = &ir_opcodes[form.opcode];
    struct operand_list sources = {0};

    expect_word_or_pair(lowering);
    for (const char *letter = facts->sources; *letter; letter++)
        add_operand(lowering, &sources,
                    read_source(lowering, 1 + sources.count, ir_letter_type(&form, *letter)));
    expect_operands(lowering, 1 + sources.count);
    write_result(lowering, ir_letter_type(&form, facts->results[0]),
                 ir_operation(lowering->ir, form.opcode, form.type, values_of(&sources)));
}

void lower_find_highest(struct lowering *lowering)
{
    expect_word_or_pair(lowering);
    expect_operands(lowering, 2);
    write_result(lowering, IR_U32,
                 ir_find_highest(lowering->ir, lowering->type,
                                 read_source(lowering, 1, lowering->type),
                                 has(lowering, "shiftamt")));
}

void lower_leading_zeros(struct lowering *lowering)
{
    struct ir_builder *ir = lowering->ir;
    enum ir_type type = lowering->type;

    expect_word_or_pair(lowering);
    expect_operands(lowering, 2);

    ir_value highest = ir_unary(ir, IR_HIGHEST_ONE, type, read_source(lowering, 1, type));

    write_result(lowering, IR_U32,
                 ir_binary(ir, IR_SUB, IR_U32, ir_u32(ir, ir_types[type].bits - 1), highest));
}

static ir_value read_amount(struct lowering *lowering, unsigned position)
{
    return ir_bit_amount(lowering->ir, read_source(lowering, position, IR_U32),
                         !has(lowering, "clamp"));
}

void lower_bit_mask(struct lowering *lowering)
{
    ir_value position = read_amount(lowering, 1), length = read_amount(lowering, 2);

    expect_operands(lowering, 3);
    write_result(lowering, IR_U32, ir_bit_mask(lowering->ir, position, length));
}

void lower_extension(struct lowering *lowering)
{
    ir_value bits = read_source(lowering, 1, IR_U32), length = read_amount(lowering, 2);

    expect_operands(lowering, 3);
    expect(lowering, lowering->type == IR_U32 || lowering->type == IR_S32);
    write_result(lowering, lowering->type,
                 ir_operation(lowering->ir, IR_EXTRACT_FIELD, lowering->type,
                              IR_VALUES(bits, ir_u32(lowering->ir, 0), length)));
}

void lower_funnel_shift(struct lowering *lowering)
{
    ir_value low = read_source(lowering, 1, IR_U32), high = read_source(lowering, 2, IR_U32);
    ir_value amount = read_amount(lowering, 3);

    expect_operands(lowering, 4);
    write_result(lowering, IR_U32,
                 ir_compute(lowering->ir,
                            IR_FORM(has(lowering, "l") ? IR_FUNNEL_LEFT : IR_FUNNEL_RIGHT),
                            IR_VALUES(low, high, amount)));
}

void lower_permutation(struct lowering *lowering)
{
    ir_value low = read_source(lowering, 1, IR_U32), high = read_source(lowering, 2, IR_U32);
    int mode = choice(lowering, "f4e", "b4e", "rc8", "ecl", "ecr", "rc16");

    expect_operands(lowering, 4);
    write_result(lowering, IR_U32,
                 ir_permute(lowering->ir, mode < 0 ? IR_BY_SELECTORS : IR_FORWARD_4 + mode, low,
                            high, read_source(lowering, 3, IR_U32)));
}

/* d, a, b, c, table; or d|p, a, b, c, table, q, where p joins q with whether d is not 0. */
void lower_logic(struct lowering *lowering)
{
    struct ir_builder *ir = lowering->ir;
    const struct ptx_operand *operands = lowering->operands;
    int join = choice(lowering, "and", "or");

    expect_operands(lowering, join < 0 ? 5 : 6);
    expect(lowering, operands[4].kind == PTX_OPERAND_INTEGER);

    ir_value a = read_source(lowering, 1, IR_U32), b = read_source(lowering, 2, IR_U32);
    ir_value result = ir_logic(ir, operands[4].value, a, b, read_source(lowering, 3, IR_U32));

    if (join < 0) {
        write_result(lowering, IR_U32, result);
        return;
    }
    expect(lowering, operands->kind == PTX_OPERAND_PAIR && operands->count == 2);

    ir_value any = ir_compare(ir, IR_IS_LESS | IR_IS_GREATER, IR_U32, 0, result, ir_u32(ir, 0));
    ir_value joined =
        ir_binary(ir, join ? IR_OR : IR_AND, IR_PRED, any, read_source(lowering, 5, IR_PRED));

    write_operand(lowering, &operands->elements[0], IR_U32, result);
    write_operand(lowering, &operands->elements[1], IR_PRED, joined);
}
