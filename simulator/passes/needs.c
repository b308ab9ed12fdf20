/* What a kernel's traffic needs from outside its code, as its slice shows. */
#include "simulator/passes/control.h"
#include "simulator/passes/origins.h"
#include "simulator/passes/passes.h"

static bool may_be_global(enum ir_space space)
{
    return space == IR_GLOBAL || space == IR_GENERIC;
}

static bool reads_device(const struct ir_instruction *access)
{
    switch (access->opcode) {
    case IR_LOAD:
    case IR_ATOMIC:
        return may_be_global(access->access.space) || access->access.space == IR_CONST;
    case IR_FRAGMENT_LOAD:
        return may_be_global(access->transfer->space);
    case IR_ASYNC_COPY:
    case IR_BULK_COPY:
    case IR_TENSOR_COPY:
        return may_be_global(access->access.source_space);
    default:
        return access->opcode == IR_TEXTURE || access->opcode == IR_SURFACE_LOAD;
    }
}

/* By value: whether it is a constant, or only ever a copy of one. The caller frees them. */
static bool *find_constants(const struct ir_function *function)
{
    bool *is_constant = malloc(function->values.count + 1);

    if (!is_constant)
        return NULL;
    memset(is_constant, true, function->values.count);
    array_each (instruction, &function->instructions)
        for (unsigned i = 0; i < instruction->result_count; i++)
            is_constant[ir_results(function, instruction)[i]] &=
                instruction->opcode == IR_MOVE &&
                ir_is_constant(function, ir_sources(function, instruction)[0]);
    return is_constant;
}

/* Each taker gets a number of its own. Adding zero is a way to read. */
static bool draws_ticket(const struct ir_function *function, const struct ir_instruction *atomic)
{
    enum ir_atomic operation = atomic->access.atomic;
    uint64_t step;

    if (operation == IR_ATOMIC_ADD)
        return !ir_is_literal(function, ir_sources(function, atomic)[1], &step) || step != 0;
    return operation == IR_ATOMIC_INCREMENT || operation == IR_ATOMIC_DECREMENT;
}

/* A loop that retries an update offers what it last read, and one that waits a constant. */
static void note_global_read(struct ir_needs *needs, const struct ir_function *function,
                             const struct ir_instruction *read, bool is_in_loop,
                             const bool *is_constant)
{
    needs->reads_atomics |= read->opcode == IR_ATOMIC;
    if (read->opcode == IR_LOAD) {
        needs->polls |= is_in_loop && read->flags & IR_POLLS;
    } else if (draws_ticket(function, read)) {
        needs->has_atomic_counter = true;
        needs->has_work_queue |= is_in_loop;
    } else {
        needs->polls |= is_in_loop && is_constant[ir_sources(function, read)[1]];
    }
}

static void note_parameters(struct ir_needs *needs, const struct ir_function *function,
                            const struct ir_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->source_count; i++) {
        ir_value source = ir_sources(function, instruction)[i];
        const struct ir_constant *constant = &function->values.items[source].constant;
        uint64_t end = MIN((uint64_t)constant->index + constant->bytes, needs->parameter_bytes);

        if (constant->kind == IR_PARAMETER && constant->index < end)
            memset(needs->parameter_mask + constant->index, 0xff, end - constant->index);
    }

    bool indexes_them = instruction->opcode == IR_LOOK_UP
                            ? instruction->table->is_parameters
                            : instruction->opcode == IR_LOAD && instruction->result_count &&
                                  (instruction->access.space == IR_PARAM ||
                                   instruction->access.space == IR_GENERIC);

    if (indexes_them)
        memset(needs->parameter_mask, 0xff, needs->parameter_bytes);
}

static void note_instruction(struct ir_needs *needs, const struct ir_function *function,
                             const struct ir_instruction *instruction, bool is_in_loop,
                             const bool *is_constant)
{
    bool writes = instruction->opcode == IR_STORE || instruction->opcode == IR_ATOMIC;

    note_parameters(needs, function, instruction);
    if (instruction->flags & IR_COUNT_ONLY) {
        needs->skips_global_writes |= writes && may_be_global(instruction->access.space);
    } else if (reads_device(instruction)) {
        needs->reads_device = true;
        if ((instruction->opcode == IR_LOAD || instruction->opcode == IR_ATOMIC) &&
            instruction->result_count)
            note_global_read(needs, function, instruction, is_in_loop, is_constant);
    }
}

/* Even a copy that is only counted reads its tensor map. One among the parameters has no origin. */
static bool note_tensor_maps(struct ir_needs *needs, const struct ir_function *function)
{
    const origin_set *origins = NULL;
    struct arena arena = {0};

    array_each (copy, &function->instructions) {
        if (copy->opcode != IR_TENSOR_COPY ||
            !(origins = origins ?: origins_find(function, &arena)))
            continue;
        if (origins[ir_sources(function, copy)[copy->access.space == IR_GLOBAL ? 0 : 1]])
            needs->reads_device = true;
        memset(needs->parameter_mask, 0xff, needs->parameter_bytes);
    }

    bool fits = !arena.failed;

    arena_free(&arena);
    return fits;
}

bool find_needs(struct ir_kernel *kernel, uint32_t parameter_bytes)
{
    struct ir_needs *needs = &kernel->needs;

    needs->parameter_bytes = parameter_bytes;
    needs->parameter_mask = arena_new(&kernel->arena, uint8_t, parameter_bytes + 1);

    bool fits = needs->parameter_mask;

    for (uint32_t index = 0; fits && index < kernel->function_count; index++) {
        const struct ir_function *function = &kernel->functions[index];
        bool *is_constant = find_constants(function);
        struct control_flow flow;

        fits = control_flow_find(&flow, function, CALLS_FOLLOWED) && is_constant &&
               note_tensor_maps(needs, function);
        for (uint32_t at = 0; fits && at < function->blocks.count; at++) {
            const struct ir_block *block = &function->blocks.items[at];
            bool may_repeat = flow.is_in_loop[at] || index > 0; /* a loop may call it */

            for (uint32_t i = 0; i < block->instruction_count; i++)
                note_instruction(needs, function, ir_block_start(function, block) + i, may_repeat,
                                 is_constant);
        }
        control_flow_free(&flow);
        free(is_constant);
    }
    return fits && find_comparisons(kernel);
}
