/* Operands: from PTX's many kinds to values. */
#include "simulator/ptx/lower/lowering.h"

static enum ir_type declared_type(const struct lowering *lowering, uint32_t reg)
{
    return lowering->function->registers[reg].type;
}

static void expect_register_for(struct lowering *lowering, const struct ptx_operand *operand,
                                enum ir_type type)
{
    expect(lowering, operand->kind == PTX_OPERAND_REGISTER);

    enum ir_type declared = declared_type(lowering, operand->reg);

    expect(lowering,
           (declared == IR_PRED) == (type == IR_PRED) && declared != IR_B128 && type != IR_B128);
}

static ir_value read_register(struct lowering *lowering, const struct ptx_operand *operand,
                              enum ir_type type)
{
    expect_register_for(lowering, operand, type);
    expect(lowering, !operand->negated || type == IR_PRED);
    if (operand->negated)
        return ir_not(lowering->ir, operand->reg);
    if (ir_width_of(lowering->ir, operand->reg) == ir_type_width(type))
        return operand->reg;
    return ir_resize(lowering->ir, type, declared_type(lowering, operand->reg), operand->reg);
}

uint32_t frame_offset(const struct ptx_function *function, const struct ptx_variable *variable)
{
    return variable->offset +
           (variable->space == IR_PARAM ? ROUND_UP(function->local_bytes, 16) : 0);
}

/* A variable's address within its own space, or as a generic one. */
static ir_value variable_address(struct lowering *lowering, const struct ptx_variable *variable,
                                 uint64_t offset, bool is_generic, enum ir_width width)
{
    struct ir_builder *ir = lowering->ir;

    if (variable->space == IR_GLOBAL || variable->space == IR_CONST)
        return ir_constant(ir,
                           (struct ir_constant){offset, lowering->variable_numbers[variable->index],
                                                IR_VARIABLE_ADDRESS, width});
    if (variable->space == IR_SHARED) {
        /* All dynamic arrays start at one address, so they count as one variable. */
        uint32_t number = variable->size_bytes ? variable->index + 1 : 0;

        offset += layout_shared_offset(lowering->layout, variable);
        return ir_constant(ir, (struct ir_constant){offset + (is_generic ? SHARED_WINDOW : 0),
                                                    number, IR_SHARED_ADDRESS, width});
    }
    if (variable->is_kernel_parameter)
        return ir_literal(ir, width, offset + variable->offset + PARAM_WINDOW);
    expect(lowering, variable->space == IR_LOCAL || variable->space == IR_PARAM);
    offset += frame_offset(lowering->function, variable) + (is_generic ? LOCAL_WINDOW : 0);
    if (lowering->function->is_kernel)
        return ir_literal(ir, width, offset);
    return ir_compute(
        ir,
        IR_FORM(IR_SPECIAL, width == IR_WIDTH_64 ? IR_U64 : IR_U32, .special = {IR_FRAME, offset}),
        IR_NO_VALUES);
}

static ir_value add_offset(struct lowering *lowering, const struct ptx_operand *operand,
                           enum ir_type type, ir_value value)
{
    if (!operand->value)
        return value;
    expect(lowering, ir_type_is_integer(type));

    enum ir_width width = ir_type_width(type);

    return ir_binary(lowering->ir, IR_ADD, width == IR_WIDTH_64 ? IR_U64 : IR_U32, value,
                     ir_literal(lowering->ir, width, operand->value));
}

/* Of a[reg], without any constant part of the index. */
static ir_value element_address(struct lowering *lowering, const struct ptx_operand *element,
                                bool is_generic, enum ir_width width)
{
    struct ir_builder *ir = lowering->ir;
    enum ir_type type = width == IR_WIDTH_64 ? IR_U64 : IR_U32;
    ir_value start = variable_address(lowering, element->variable, 0, is_generic, width);

    if (element->reg == PTX_NO_REGISTER)
        return start;
    expect(lowering, ir_type_is_integer(declared_type(lowering, element->reg)));

    ir_value index = ir_resize(ir, type, declared_type(lowering, element->reg), element->reg);
    ir_value size = ir_literal(ir, width, ir_type_bytes(element->variable->type));

    return ir_operation(ir, IR_MAD, type, IR_VALUES(index, size, start));
}

ir_value read_value(struct lowering *lowering, const struct ptx_operand *operand, enum ir_type type)
{
    enum ir_width width = ir_type_width(type);

    if (operand->kind == PTX_OPERAND_REGISTER)
        return add_offset(lowering, operand, type, read_register(lowering, operand, type));
    if (operand->kind == PTX_OPERAND_SPECIAL)
        return add_offset(lowering, operand, type, read_special(lowering, operand->name, width));
    if (type == IR_PRED) {
        expect(lowering, operand->kind == PTX_OPERAND_INTEGER);
        return ir_truth(lowering->ir, operand->value);
    }
    switch (operand->kind) {
    case PTX_OPERAND_INTEGER:
    case PTX_OPERAND_F32:
    case PTX_OPERAND_F64:
        return ir_literal(lowering->ir, width, ptx_constant_bits(operand, type));
    case PTX_OPERAND_VARIABLE:
        return variable_address(lowering, operand->variable, operand->value, false, width);
    case PTX_OPERAND_ADDRESS:
        expect(lowering, operand->variable);
        return add_offset(lowering, operand, type,
                          element_address(lowering, operand, false, width));
    case PTX_OPERAND_FUNCTION:
        return ir_literal(lowering->ir, width, function_address(operand->function->index));
    default:
        expect(lowering, operand->kind == PTX_OPERAND_SINK);
        return ir_literal(lowering->ir, width, 0);
    }
}

ir_value read_source(struct lowering *lowering, unsigned position, enum ir_type type)
{
    expect(lowering, position < lowering->instruction->operand_count);
    return read_value(lowering, &lowering->operands[position], type);
}

ir_value read_extended(struct lowering *lowering, unsigned position, enum ir_type type)
{
    ir_value value = read_source(lowering, position, type);

    if (!ir_type_is_integer(type) || ir_types[type].bits >= 32)
        return value;
    return ir_resize(lowering->ir, IR_U32, type, value);
}

ir_value register_half(struct lowering *lowering, const struct ptx_operand *operand, unsigned half)
{
    expect(lowering, operand->kind == PTX_OPERAND_REGISTER &&
                         declared_type(lowering, operand->reg) == IR_B128);
    return half ? lowering->upper_halves[operand->reg] : operand->reg;
}

/* A result is extended to fill a wider register. */
static bool needs_resizing(const struct lowering *lowering, uint32_t reg, enum ir_type type)
{
    enum ir_type declared = declared_type(lowering, reg);

    return ir_type_width(declared) != ir_type_width(type) ||
           ir_types[declared].bits > ir_types[type].bits;
}

void write_operand(struct lowering *lowering, const struct ptx_operand *operand, enum ir_type type,
                   ir_value value)
{
    if (operand->kind == PTX_OPERAND_SINK)
        return;
    expect_register_for(lowering, operand, type);
    expect(lowering, !operand->negated);
    if (needs_resizing(lowering, operand->reg, type))
        value = ir_resize(lowering->ir, declared_type(lowering, operand->reg), type, value);
    ir_assign(lowering->ir, operand->reg, value);
}

void write_result(struct lowering *lowering, enum ir_type type, ir_value value)
{
    expect(lowering, lowering->instruction->operand_count > 0);
    write_operand(lowering, lowering->operands, type, value);
}

ir_value result_for(struct lowering *lowering, const struct ptx_operand *operand, enum ir_type type)
{
    if (operand->kind == PTX_OPERAND_SINK)
        return ir_temporary(lowering->ir, ir_type_width(type));
    expect_register_for(lowering, operand, type);
    expect(lowering, !operand->negated);
    if (!needs_resizing(lowering, operand->reg, type))
        return operand->reg;
    expect(lowering, lowering->late_result_count < COUNT_OF(lowering->late_results));

    ir_value value = ir_temporary(lowering->ir, ir_type_width(type));

    lowering->late_results[lowering->late_result_count++] =
        (struct late_result){operand, type, value};
    return value;
}

/* ---- Vectors ---- */

const struct ptx_operand *elements_of(struct lowering *lowering, const struct ptx_operand *operand,
                                      unsigned count)
{
    bool is_vector = operand->kind == PTX_OPERAND_VECTOR;

    expect(lowering, count == (is_vector ? operand->count : 1));
    return is_vector ? operand->elements : operand;
}

void add_operand(struct lowering *lowering, struct operand_list *list, ir_value value)
{
    expect(lowering, list->count < COUNT_OF(list->items));
    list->items[list->count++] = value;
}

void add_sources(struct lowering *lowering, struct operand_list *list,
                 const struct ptx_operand *vector, enum ir_type type, unsigned count)
{
    const struct ptx_operand *elements = elements_of(lowering, vector, count);

    for (unsigned i = 0; i < count; i++)
        add_operand(lowering, list, read_value(lowering, &elements[i], type));
}

void add_results(struct lowering *lowering, struct operand_list *list,
                 const struct ptx_operand *vector, enum ir_type type, unsigned count)
{
    const struct ptx_operand *elements = elements_of(lowering, vector, count);

    expect(lowering, list->count + count <= IR_MAX_RESULTS);
    for (unsigned i = 0; i < count; i++)
        add_operand(lowering, list, result_for(lowering, &elements[i], type));
}

/* ---- Addresses ---- */

ir_value address_base(struct lowering *lowering, const struct ptx_operand *address,
                      enum ir_space space)
{
    enum ir_width width = space == IR_SHARED || space == IR_LOCAL ? IR_WIDTH_32 : IR_WIDTH_64;

    expect(lowering, address->kind == PTX_OPERAND_ADDRESS);
    if (address->variable)
        return element_address(lowering, address, space == IR_GENERIC, width);
    if (address->reg == PTX_NO_REGISTER)
        return ir_literal(lowering->ir, width, 0);

    enum ir_type declared = declared_type(lowering, address->reg);

    expect(lowering, ir_types[declared].bits == 32 || ir_types[declared].bits == 64);
    return address->reg;
}

ir_value read_address(struct lowering *lowering, unsigned position, enum ir_space space)
{
    expect(lowering, position < lowering->instruction->operand_count);

    const struct ptx_operand *address = &lowering->operands[position];

    return ir_whole_address(lowering->ir, address_base(lowering, address, space), address->value);
}
