#include "simulator/ir/builder.h"

bool ir_build(struct ir_builder *ir, struct ir_kernel *kernel, struct ir_function *function,
              void (*build)(void *context), void *context)
{
    *ir = (struct ir_builder){function, &kernel->arena, .block = IR_NONE, .guard = IR_NONE};
    if (setjmp(ir->out_of_memory)) {
        map_free(&ir->constants);
        return false;
    }
    /* Even a function without operands has an array of them to point into. */
    ir_push(ir, &function->operands, IR_NONE);
    build(context);
    map_free(&ir->constants);
    return true;
}

void *ir_allocate(struct ir_builder *ir, size_t count, size_t size)
{
    void *memory = arena_alloc(ir->arena, count, size);

    if (!memory)
        longjmp(ir->out_of_memory, 1);
    return memory;
}

/* ---- Values ---- */

static ir_value add_value(struct ir_builder *ir, struct ir_value_info info)
{
    ir_push(ir, &ir->function->values, info);
    return ir->function->values.count - 1;
}

ir_value ir_variable(struct ir_builder *ir, enum ir_width width, uint32_t home)
{
    return add_value(ir, (struct ir_value_info){.width = width, .home = home});
}

ir_value ir_temporary(struct ir_builder *ir, enum ir_width width)
{
    return add_value(ir,
                     (struct ir_value_info){.width = width, .is_temporary = true, .home = IR_NONE});
}

ir_value ir_constant(struct ir_builder *ir, struct ir_constant constant)
{
    struct map_entry *entry = map_insert(&ir->constants, &constant, sizeof constant);

    if (!entry)
        longjmp(ir->out_of_memory, 1);
    if (!entry->number)
        entry->number =
            1 + add_value(ir, (struct ir_value_info){constant, constant.width, .home = IR_NONE});
    return entry->number - 1;
}

ir_value ir_literal(struct ir_builder *ir, enum ir_width width, uint64_t bits)
{
    return ir_constant(ir, (struct ir_constant){width == IR_WIDTH_64 ? bits : (uint32_t)bits,
                                                .kind = IR_LITERAL, .width = width});
}

ir_value ir_u32(struct ir_builder *ir, uint32_t bits)
{
    return ir_literal(ir, IR_WIDTH_32, bits);
}

ir_value ir_u64(struct ir_builder *ir, uint64_t bits)
{
    return ir_literal(ir, IR_WIDTH_64, bits);
}

ir_value ir_truth(struct ir_builder *ir, bool truth)
{
    return ir_literal(ir, IR_WIDTH_PREDICATE, truth ? ALL_LANES : 0);
}

/* ---- Instructions ---- */

static struct ir_block *open_block(const struct ir_builder *ir)
{
    return &ir->function->blocks.items[ir->block];
}

void ir_begin_source(struct ir_builder *ir, uint32_t origin, ir_value guard, bool is_negated)
{
    if (ir->block == IR_NONE)
        ir_begin_block(ir, ir_new_block(ir));
    open_block(ir)->source_instructions++;
    open_block(ir)->work.of[SIM_ISSUED]++;
    ir->origin = origin;
    ir->guard = guard;
    ir->guard_is_negated = is_negated;
}

void ir_take_back(struct ir_builder *ir, uint32_t block, size_t count)
{
    struct ir_function *function = ir->function;

    /* The blocks that have been opened since are left empty, and out of reach. */
    for (uint32_t index = function->blocks.items[block].next.to;
         ir->block != block && index != IR_NONE;) {
        struct ir_block *later = &function->blocks.items[index];

        if (later->first_instruction < count)
            break;
        index = later->next.to;
        *later = (struct ir_block){.next.to = IR_NONE};
    }
    function->instructions.count = count;
    ir->block = block;
    open_block(ir)->target_count = 0;
}

static void append(struct ir_builder *ir, const struct ir_instruction *form,
                   struct ir_values results, struct ir_values sources, ir_value guard)
{
    struct ir_function *function = ir->function;

    if (!array_reserve(&function->operands, (size_t)results.count + sources.count) ||
        !array_reserve(&function->instructions, 1))
        longjmp(ir->out_of_memory, 1);

    struct ir_instruction *instruction =
        &function->instructions.items[function->instructions.count++];

    *instruction = *form;
    instruction->first_operand = function->operands.count;
    instruction->result_count = results.count;
    instruction->source_count = sources.count;
    instruction->guard = guard;
    instruction->guard_is_negated = guard != IR_NONE && ir->guard_is_negated;
    instruction->origin = ir->origin;
    for (unsigned i = 0; i < results.count; i++)
        function->operands.items[function->operands.count++] = results.items[i];
    for (unsigned i = 0; i < sources.count; i++)
        function->operands.items[function->operands.count++] = sources.items[i];
}

static void close_block(struct ir_builder *ir, uint32_t next)
{
    struct ir_block *block = open_block(ir);

    block->instruction_count = ir->function->instructions.count - block->first_instruction;
    block->next.to = next;
    ir->block = IR_NONE;
}

static void continue_in_new_block(struct ir_builder *ir)
{
    uint32_t next = ir_new_block(ir);

    close_block(ir, next);
    ir_begin_block(ir, next);
}

void ir_emit(struct ir_builder *ir, const struct ir_instruction *form, struct ir_values results,
             struct ir_values sources)
{
    append(ir, form, results, sources, ir->guard);
    if (ir_ends_block(form))
        continue_in_new_block(ir);
}

ir_value ir_compute(struct ir_builder *ir, const struct ir_instruction *form,
                    struct ir_values sources)
{
    ir_value results[2] = {IR_NONE, IR_NONE};
    unsigned count = 0;

    for (const char *letter = ir_opcodes[form->opcode].results; *letter; letter++)
        results[count++] = ir_temporary(ir, ir_type_width(ir_letter_type(form, *letter)));
    append(ir, form, (struct ir_values){results, count}, sources, IR_NONE);
    return results[0];
}

static struct ir_instruction move_of(const struct ir_builder *ir, ir_value value)
{
    static const enum ir_type types[] = {IR_PRED, IR_U32, IR_U64};

    return (struct ir_instruction){IR_MOVE, types[ir_width_of(ir, value)]};
}

void ir_copy(struct ir_builder *ir, ir_value destination, ir_value value)
{
    struct ir_instruction move = move_of(ir, destination);

    /* The source instruction may assign more, under the guard as it was. */
    if (destination == ir->guard)
        ir->guard = ir_compute(ir, &move, IR_VALUES(destination));
    append(ir, &move, IR_VALUES(destination), IR_VALUES(value), ir->guard);
}

/* The instruction that has just made a temporary, if it could write elsewhere instead. */
static struct ir_instruction *maker_of(const struct ir_builder *ir, ir_value value)
{
    const struct ir_function *function = ir->function;

    if (!function->values.items[value].is_temporary ||
        function->instructions.count == open_block(ir)->first_instruction)
        return NULL;

    struct ir_instruction *last = &function->instructions.items[function->instructions.count - 1];

    if (!last->result_count || ir_results(function, last)[0] != value)
        return NULL;
    if (last->guard != IR_NONE)
        return last->guard == ir->guard ? last : NULL;
    return ir->guard == IR_NONE || (ir_is_pure(last) && last->result_count == 1) ? last : NULL;
}

void ir_assign(struct ir_builder *ir, ir_value destination, ir_value value)
{
    struct ir_instruction *maker = destination == ir->guard ? NULL : maker_of(ir, value);

    if (!maker) {
        ir_copy(ir, destination, value);
        return;
    }
    ir_results(ir->function, maker)[0] = destination;
    maker->guard = ir->guard;
    maker->guard_is_negated = ir->guard != IR_NONE && ir->guard_is_negated;
}

/* ---- Basic blocks ---- */

uint32_t ir_new_block(struct ir_builder *ir)
{
    ir_push(ir, &ir->function->blocks, (struct ir_block){.next.to = IR_NONE});
    return ir->function->blocks.count - 1;
}

void ir_begin_block(struct ir_builder *ir, uint32_t block)
{
    if (ir->block != IR_NONE) {
        append(ir, IR_FORM(IR_CONTINUE), IR_NO_VALUES, IR_NO_VALUES, IR_NONE);
        close_block(ir, block);
    }
    ir->block = block;
    open_block(ir)->first_instruction = ir->function->instructions.count;
}

void ir_leave(struct ir_builder *ir, enum ir_opcode opcode, struct ir_values sources,
              struct ir_edge *targets, uint32_t target_count)
{
    append(ir, IR_FORM(opcode), IR_NO_VALUES, sources, ir->guard);
    open_block(ir)->targets = targets;
    open_block(ir)->target_count = target_count;
    if (ir->guard == IR_NONE)
        close_block(ir, IR_NONE);
    else
        continue_in_new_block(ir);
}

struct ir_edge *ir_branch(struct ir_builder *ir, uint32_t block)
{
    struct ir_edge *edge = ir_new(ir, struct ir_edge, 1);

    edge->to = block;
    ir_leave(ir, IR_BRANCH, IR_NO_VALUES, edge, 1);
    return edge;
}

void ir_join(struct ir_builder *ir)
{
    append(ir, IR_FORM(IR_JOIN), IR_NO_VALUES, IR_NO_VALUES, IR_NONE);
    continue_in_new_block(ir);
}
