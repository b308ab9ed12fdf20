/* Branches, calls and the stack. */
#include "simulator/ptx/lower/lowering.h"

#define DEFAULT_STACK_ALIGNMENT 8

static uint32_t block_at(struct lowering *lowering, const struct ptx_operand *label)
{
    expect(lowering, label->kind == PTX_OPERAND_LABEL);
    return lowering->blocks[label->value];
}

void lower_branch(struct lowering *lowering)
{
    expect_operands(lowering, 1);
    ir_branch(lowering->ir, block_at(lowering, lowering->operands));
}

void lower_indexed_branch(struct lowering *lowering)
{
    expect_operands(lowering, 2);

    const struct ptx_operand *labels = &lowering->operands[1];

    expect(lowering, labels->kind == PTX_OPERAND_LIST);

    struct ir_edge *edges = ir_new(lowering->ir, struct ir_edge, labels->count);
    ir_value index = ir_resize(lowering->ir, IR_U64, IR_U32, read_source(lowering, 0, IR_U32));

    for (uint32_t i = 0; i < labels->count; i++)
        edges[i] = (struct ir_edge){block_at(lowering, &labels->elements[i]), .key = i};
    ir_leave(lowering->ir, IR_SWITCH, IR_VALUES(index), edges, labels->count);
}

void lower_return(struct lowering *lowering)
{
    bool exits = lowering->function->is_kernel || ptx_is(lowering->instruction, "exit");

    ir_leave(lowering->ir, exits ? IR_EXIT : IR_RETURN, IR_NO_VALUES, NULL, 0);
}

/* Each element of a vector register is passed by itself. */
static struct ptx_operand flattened(struct lowering *lowering, const struct ptx_operand *list)
{
    struct ptx_operand flat = {.kind = PTX_OPERAND_LIST};
    size_t room = 0;

    for (uint32_t i = 0; i < list->count; i++)
        room += list->elements[i].kind == PTX_OPERAND_VECTOR ? list->elements[i].count : 1;

    struct ptx_operand *elements = ir_new(lowering->ir, struct ptx_operand, room);

    for (const struct ptx_operand *each = list->elements; flat.count < room; each++) {
        bool is_vector = each->kind == PTX_OPERAND_VECTOR;

        for (uint32_t i = 0; i < (is_vector ? each->count : 1); i++)
            elements[flat.count++] = is_vector ? each->elements[i] : *each;
    }
    flat.elements = elements;
    return flat;
}

/* Operands that are registers or constants join `values`, whose first is at `first_position`. */
static struct ir_place *list_places(struct lowering *lowering, const struct ptx_operand *list,
                                    __typeof__(read_value) *value_for, struct operand_list *values,
                                    unsigned first_position)
{
    struct ir_place *places = ir_new(lowering->ir, struct ir_place, list->count);

    for (uint32_t i = 0; i < list->count; i++) {
        const struct ptx_operand *operand = &list->elements[i];
        enum ir_type type = operand->kind == PTX_OPERAND_F32 ? IR_F32 : IR_B64;

        if (operand->kind == PTX_OPERAND_VARIABLE && operand->variable->space == IR_PARAM &&
            !operand->variable->is_kernel_parameter) {
            places[i] =
                (struct ir_place){IR_IN_FRAME, frame_offset(lowering->function, operand->variable),
                                  operand->variable->size_bytes};
            continue;
        }
        if (operand->kind == PTX_OPERAND_REGISTER)
            type = lowering->function->registers[operand->reg].type;
        expect(lowering, type != IR_PRED);
        places[i] = (struct ir_place){IR_IN_OPERAND, first_position + values->count,
                                      ir_type_width(type) == IR_WIDTH_64 ? 8 : 4};
        add_operand(lowering, values, value_for(lowering, operand, type));
    }
    return places;
}

/* Only the last parameter can be declared without a size. */
static bool last_argument_fits(const struct ptx_function *callee, const struct ptx_operand *list)
{
    if (!callee->parameter_count || !list->count)
        return true;

    const struct ptx_operand *last = &list->elements[list->count - 1];

    return last->kind != PTX_OPERAND_VARIABLE ||
           last->variable->size_bytes <=
               MAX(callee->parameters[callee->parameter_count - 1]->size_bytes,
                   PTX_UNSIZED_PARAMETER_BYTES);
}

void lower_call(struct lowering *lowering)
{
    const struct ptx_operand *callee = &lowering->operands[1];
    const struct ptx_operand results = flattened(lowering, &lowering->operands[0]);
    const struct ptx_operand arguments = flattened(lowering, &lowering->operands[2]);
    struct ir_call *call = ir_new(lowering->ir, struct ir_call, 1);
    struct operand_list outputs = {0}, inputs = {0};

    *call = (struct ir_call){.symbol = IR_NONE,
                             .function = IR_NONE,
                             .argument_count = arguments.count,
                             .result_count = results.count};
    if (callee->kind == PTX_OPERAND_FUNCTION) {
        expect(lowering, last_argument_fits(callee->function, &arguments));
        call->symbol = callee->function->index;
        call->function = layout_position(lowering->layout, callee->function);
    } else {
        add_operand(lowering, &inputs, read_value(lowering, callee, IR_U64));
    }
    call->results = list_places(lowering, &results, result_for, &outputs, 0);
    call->arguments = list_places(lowering, &arguments, read_value, &inputs, outputs.count);
    ir_emit(lowering->ir, IR_FORM(IR_CALL, .call = call), values_of(&outputs), values_of(&inputs));
}

/* alloca; and stacksave, since to save the stack is to allocate nothing. */
void lower_stack_allocation(struct lowering *lowering)
{
    const struct ptx_operand *operands = lowering->operands;
    unsigned count = lowering->instruction->operand_count;
    bool allocates = ptx_is(lowering->instruction, "alloca");
    uint64_t alignment = allocates ? DEFAULT_STACK_ALIGNMENT : 1;

    if (count > 2 && operands[2].kind == PTX_OPERAND_INTEGER)
        alignment = operands[2].value;
    expect(lowering, count > 0 && lowering->type == IR_U64 && alignment - 1 < PTX_MAX_ALIGNMENT);

    ir_value bytes = allocates ? read_source(lowering, 1, IR_U64) : ir_u64(lowering->ir, 0);

    ir_emit(lowering->ir, IR_FORM(IR_STACK_ALLOCATE, .alignment = alignment),
            IR_VALUES(result_for(lowering, operands, IR_U64)), IR_VALUES(bytes));
}

void lower_stack_restore(struct lowering *lowering)
{
    expect(lowering, lowering->type == IR_U64);
    ir_emit(lowering->ir, IR_FORM(IR_STACK_RESTORE), IR_NO_VALUES,
            IR_VALUES(read_source(lowering, 0, IR_U64)));
}

void lower_trap(struct lowering *lowering)
{
    ir_emit(lowering->ir, IR_FORM(IR_TRAP), IR_NO_VALUES, IR_NO_VALUES);
}

void lower_sleep(struct lowering *lowering)
{
    ir_emit(lowering->ir, IR_FORM(IR_SLEEP), IR_NO_VALUES,
            IR_VALUES(read_source(lowering, 0, IR_U32)));
}
