#include "simulator/assemble.h"

#include "simulator/ops/select.h"

#define MAX_ROW_BYTES (256 * MIB)

/* The access that last computed the pattern of a value's addresses. */
struct known_pattern {
    const struct op *op;
    const struct basic_block *basic_block;
};

struct assembler {
    struct executable *executable;
    const struct vector_build *build;
    struct arena *arena;
    struct ir_function *function;
    struct routine *routine;
    struct row_allocation allocation;
    struct known_pattern *patterns; /* by value */
    uint32_t all_lanes_slot;
};

static uint32_t slot_of(const struct assembler *assembler, ir_value value)
{
    return assembler->allocation.rows[value].offset;
}

/* ---- Ops ---- */

/* Accesses through one value share its pattern until the value or the mask changes. */
static void reuse_pattern(struct assembler *assembler, const struct basic_block *basic_block,
                          const struct ir_instruction *instruction, struct op *op)
{
    struct known_pattern *known =
        &assembler->patterns[ir_sources(assembler->function, instruction)[0]];

    if (instruction->guard != IR_NONE)
        return;
    if (known->basic_block == basic_block && known->op->access.space == op->access.space)
        share_pattern(assembler->build, op, known->op->pattern);
    else
        *known = (struct known_pattern){op, basic_block};
}

/* Lists the results whose inactive lanes must survive the op. */
static void keep_results(struct assembler *assembler, const struct ir_instruction *instruction,
                         struct op_detail *detail)
{
    const struct ir_function *function = assembler->function;
    struct kept_row kept[IR_MAX_RESULTS];

    for (unsigned i = 0; i < MIN(instruction->result_count, IR_MAX_RESULTS); i++) {
        ir_value result = ir_results(function, instruction)[i];

        assembler->patterns[result].basic_block = NULL;
        if (assembler->allocation.rows[result].is_pinned ||
            ir_merges_result(function, instruction, result))
            kept[detail->kept_count++] = (struct kept_row){
                slot_of(assembler, result), row_bytes_of(function->values.items[result].width)};
    }
    if (detail->kept_count)
        detail->kept = arena_copy(assembler->arena, kept, detail->kept_count * sizeof *kept);
}

static bool assemble_op(struct assembler *assembler, const struct basic_block *basic_block,
                        const struct ir_instruction *instruction, struct op *op)
{
    unsigned count = instruction->result_count + instruction->source_count;
    struct op_detail *detail =
        arena_alloc(assembler->arena, 1, sizeof *detail + count * sizeof *detail->slots);

    if (!detail || !select_handler(assembler->executable, assembler->build, assembler->function,
                                   instruction, op))
        return false;
    op->detail = detail;
    op->result_count = instruction->result_count;
    for (unsigned i = 0; i < count; i++) {
        detail->slots[i] = slot_of(assembler, ir_results(assembler->function, instruction)[i]);
        if (i < OP_INLINE_SLOTS)
            op->slot[i] = detail->slots[i];
    }
    if (op->computes_pattern)
        reuse_pattern(assembler, basic_block, instruction, op);
    keep_results(assembler, instruction, detail);
    detail->instruction = instruction;
    detail->unguarded = op->run;
    detail->guard_slot = instruction->guard == IR_NONE ? assembler->all_lanes_slot
                                                       : slot_of(assembler, instruction->guard);
    detail->guard_flip = instruction->guard_is_negated ? ALL_LANES : 0;
    if (instruction->guard != IR_NONE && !ir_ends_block(instruction))
        op->run = assembler->build->warp->run_guarded;
    else
        op->keeps_inactive_lanes = detail->kept_count;
    return true;
}

/* ---- Basic blocks ---- */

static enum ending ending_of(const struct ir_instruction *terminator)
{
    switch (terminator->opcode) {
    case IR_CONTINUE:
    case IR_BRANCH:
        return END_BRANCH;
    case IR_SWITCH:
        return END_SWITCH;
    case IR_CALL:
        return END_CALL;
    case IR_RETURN:
        return END_RETURN;
    case IR_EXIT:
        return END_EXIT;
    case IR_JOIN:
        return END_JOIN;
    case IR_RECONVERGE:
        return END_RECONVERGE;
    case IR_BARRIER:
        return END_BARRIER;
    default:
        return END_COLLECTIVE;
    }
}

static struct edge edge_of(const struct assembler *assembler, const struct ir_edge *edge)
{
    if (edge->to == IR_NONE)
        return (struct edge){0};
    assembler->executable->has_loops |= edge->is_backward;
    return (struct edge){&assembler->routine->basic_blocks[edge->to], edge->rank,
                         edge->is_backward};
}

static void link_basic_block(struct assembler *assembler, const struct ir_block *block,
                             struct basic_block *basic_block)
{
    const struct op_detail *closing = basic_block->closing->detail;

    basic_block->instruction_count = block->source_instructions;
    basic_block->number = assembler->executable->basic_block_count++;
    basic_block->ending = ending_of(closing->instruction);
    basic_block->guard_slot = closing->guard_slot;
    basic_block->guard_flip =
        closing->instruction->opcode == IR_CONTINUE ? ALL_LANES : closing->guard_flip;
    basic_block->next = edge_of(assembler, &block->next);
    if (closing->instruction->opcode == IR_BRANCH)
        basic_block->taken = edge_of(assembler, block->targets);
    if (basic_block->ending != END_SWITCH)
        return;
    basic_block->cases = arena_new(assembler->arena, struct switch_case, block->target_count);
    for (uint32_t i = 0; basic_block->cases && i < block->target_count; i++)
        basic_block->cases[basic_block->case_count++] =
            (struct switch_case){block->targets[i].key, edge_of(assembler, &block->targets[i])};
}

/* A fence only tells that blocks mean to see each other. */
static bool needs_op(const struct ir_instruction *instruction)
{
    return instruction->opcode != IR_NOP && instruction->opcode != IR_FENCE;
}

static bool assemble_basic_block(struct assembler *assembler, const struct ir_block *block,
                                 struct basic_block *basic_block)
{
    const struct ir_instruction *instructions = ir_block_start(assembler->function, block);
    size_t count = 0;

    if (!block->instruction_count)
        return true;
    for (uint32_t i = 0; i < block->instruction_count; i++) {
        count += needs_op(&instructions[i]);
        assembler->executable->order_matters |= instructions[i].opcode == IR_FENCE;
    }

    struct op *op = arena_new(assembler->arena, struct op, count);

    if (!op)
        return false;
    basic_block->ops = op;
    basic_block->closing = op + count - 1;
    for (uint32_t i = 0; i < block->instruction_count; i++)
        if (needs_op(&instructions[i]) &&
            !assemble_op(assembler, basic_block, &instructions[i], op++))
            return false;
    link_basic_block(assembler, block, basic_block);
    assembler->executable->instruction_count += block->source_instructions;
    return true;
}

/* ---- Routines ---- */

static struct ir_place *place_in_slots(struct assembler *assembler, const struct ir_place *places,
                                       uint32_t count)
{
    struct ir_place *copies = arena_new(assembler->arena, struct ir_place, count);

    for (uint32_t i = 0; copies && i < count; i++) {
        copies[i] = places[i];
        if (places[i].kind == IR_IN_VALUE)
            copies[i].index = slot_of(assembler, places[i].index);
    }
    return copies;
}

static bool has_constant_row(const struct assembler *assembler, ir_value value)
{
    return ir_is_constant(assembler->function, value) && assembler->allocation.rows[value].is_used;
}

/* One more constant guards the ops that have no guard, so that the machine has one case. */
static void describe_frame(struct assembler *assembler)
{
    const struct ir_function *function = assembler->function;
    struct routine *routine = assembler->routine;
    size_t count = 1;

    assembler->all_lanes_slot = assembler->allocation.bytes;
    routine->row_bytes = assembler->allocation.bytes + ROW_PREDICATE;
    routine->cleared_bytes = assembler->allocation.cleared_bytes;
    routine->parameters =
        place_in_slots(assembler, function->parameters, function->parameter_count);
    routine->results = place_in_slots(assembler, function->results, function->result_count);
    for (ir_value value = 0; value < function->values.count; value++)
        count += has_constant_row(assembler, value);
    routine->constants = arena_new(assembler->arena, struct constant_row, count);
    if (!routine->constants)
        return;
    routine->constants[routine->constant_count++] = (struct constant_row){
        {ALL_LANES, .kind = IR_LITERAL, .width = IR_WIDTH_PREDICATE}, assembler->all_lanes_slot};
    for (ir_value value = 0; value < function->values.count; value++)
        if (has_constant_row(assembler, value))
            routine->constants[routine->constant_count++] = (struct constant_row){
                function->values.items[value].constant, slot_of(assembler, value)};
}

static bool assemble_routine(struct assembler *assembler)
{
    struct ir_function *function = assembler->function;
    struct routine *routine = assembler->routine;

    if (!fuse_instructions(function) || !order_blocks(function) ||
        !allocate_rows(function, &assembler->allocation) ||
        assembler->allocation.bytes > MAX_ROW_BYTES)
        return false;
    assembler->patterns = calloc(function->values.count + 1, sizeof *assembler->patterns);
    routine->function = function;
    routine->basic_blocks = arena_new(assembler->arena, struct basic_block, function->blocks.count);
    if (!assembler->patterns || !routine->basic_blocks)
        return false;
    describe_frame(assembler);
    for (uint32_t i = 0; i < function->blocks.count; i++)
        if (!assemble_basic_block(assembler, &function->blocks.items[i], &routine->basic_blocks[i]))
            return false;
    return !assembler->arena->failed;
}

static bool assemble_routines(struct executable *executable, const struct vector_build *build)
{
    struct ir_kernel *kernel = &executable->ir;

    executable->routines = arena_new(&kernel->arena, struct routine, kernel->function_count);

    bool fits = executable->routines;

    for (uint32_t i = 0; fits && i < kernel->function_count; i++) {
        struct assembler assembler = {executable, build, &kernel->arena, &kernel->functions[i],
                                      &executable->routines[i]};

        fits = assemble_routine(&assembler);
        free(assembler.allocation.rows);
        free(assembler.patterns);
        array_free(&assembler.function->values);
        array_free(&assembler.function->operands);
    }
    return fits;
}

bool executable_assemble(struct executable *executable, enum sim_vectors vectors, struct error *err)
{
    const struct vector_build *build = vector_build_choose(vectors);
    struct ir_kernel *kernel = &executable->ir;
    bool fits = true;

    executable->steps = (struct vector_steps){build->warp->run_keeping, build->warp->union_of,
                                              build->access->count, build->cost_of};
    for (uint32_t i = 0; fits && i < kernel->function_count; i++)
        fits = rename_registers(&kernel->functions[i]) && simplify_function(&kernel->functions[i]);
    fits = fits &&
           slice_kernel(kernel, executable->addresses_only ? SLICE_ADDRESSES : SLICE_RESULTS) &&
           (!executable->addresses_only || find_needs(kernel, executable->parameter_bytes)) &&
           find_variation(kernel) && assemble_routines(executable, build);
    return fits || error_set(err, "it is too large to prepare");
}

void executable_free(struct executable *executable)
{
    if (!executable)
        return;
    array_free(&executable->sites);
    ir_kernel_free(&executable->ir);
    free(executable);
}
