#include "simulator/passes/branches.h"

#include <string.h>

/* Each sweep follows one more step against the order of the code. */
#define MAX_SWEEPS 32

bool branches_start(struct branches *branches, struct ir_function *function, struct arena *arena)
{
    size_t count = function->blocks.count + 1;

    *branches = (struct branches){
        .function = function,
        .has_work = arena_new(arena, bool, count),
        .is_needed = arena_new(arena, bool, count),
        .is_skipped = arena_new(arena, bool, count),
        .marks = arena_new(arena, bool, count),
        .stack = arena_new(arena, uint32_t, count),
    };
    if (arena->failed || !control_flow_find(&branches->flow, function, CALLS_STEPPED_OVER))
        return false;
    for (uint32_t i = 0; i < function->blocks.count; i++) {
        const struct ir_block *block = &function->blocks.items[i];
        bool never_joins = branches->flow.joins[i] == IR_NONE || branches->flow.is_tangled;

        if (block->instruction_count && !block_ends_subroutine(function, block))
            branches->is_needed[i] =
                never_joins || ir_block_terminator(function, block)->opcode == IR_SWITCH;
    }
    return true;
}

static bool matters(const struct branches *branches, uint32_t block)
{
    return branches->has_work[block] || branches->is_needed[block];
}

/* Marks the blocks from which work can be reached without returning from a subroutine. */
static void mark_ways_to_work(struct branches *branches)
{
    const struct ir_function *function = branches->function;
    const struct ir_edge *edge;

    for (uint32_t i = 0; i < function->blocks.count; i++)
        branches->marks[i] = matters(branches, i);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (uint32_t from = function->blocks.count; from--;) {
            struct ir_block *block = &function->blocks.items[from];

            if (branches->marks[from] || block_ends_subroutine(function, block))
                continue;
            for (uint32_t i = 0; (edge = ir_block_edge(block, i)); i++)
                branches->marks[from] |= branches->marks[edge->to];
            has_grown |= branches->marks[from];
        }
    }
}

static void visit(struct branches *branches, uint32_t block, uint32_t *depth)
{
    if (!branches->marks[block])
        branches->stack[(*depth)++] = block;
    branches->marks[block] = true;
}

/*
 * Marks the blocks that the function's start leads to, where each skipped branch goes to its join.
 */
static void mark_reachable(struct branches *branches)
{
    const struct ir_edge *edge;
    uint32_t depth = 0;

    memset(branches->marks, 0, branches->function->blocks.count);
    visit(branches, 0, &depth);
    while (depth) {
        uint32_t from = branches->stack[--depth];
        struct ir_block *block = &branches->function->blocks.items[from];

        if (branches->is_skipped[from])
            visit(branches, branches->flow.joins[from], &depth);
        for (uint32_t i = 0; !branches->is_skipped[from] && (edge = ir_block_edge(block, i)); i++)
            visit(branches, edge->to, &depth);
    }
}

static bool may_skip(const struct branches *branches, uint32_t index)
{
    const struct ir_block *block = &branches->function->blocks.items[index];

    return !branches->is_needed[index] && block->instruction_count &&
           ir_block_terminator(branches->function, block)->opcode == IR_BRANCH;
}

static void skip_unneeded(struct branches *branches)
{
    for (uint32_t i = 0; i < branches->function->blocks.count; i++)
        branches->is_skipped[i] = may_skip(branches, i);
    mark_reachable(branches);
}

static void follow_calls(struct branches *branches)
{
    const struct ir_function *function = branches->function;

    mark_ways_to_work(branches);
    for (uint32_t i = 0; i < function->blocks.count; i++)
        if (block_calls_subroutine(&function->blocks.items[i]))
            branches->is_needed[i] |= branches->marks[function->blocks.items[i].targets->to];
    skip_unneeded(branches);
    for (uint32_t i = 0; i < function->blocks.count; i++)
        if (block_ends_subroutine(function, &function->blocks.items[i]))
            branches->is_needed[i] |= branches->marks[i];
}

void branches_follow_work(struct branches *branches)
{
    follow_calls(branches);
    /* Inner branches mostly come later than those around them. */
    for (size_t i = branches->flow.dependences.count; i--;) {
        const struct control_dependence *dependence = &branches->flow.dependences.items[i];

        branches->is_needed[dependence->branch] |= matters(branches, dependence->block);
    }
}

/* Returns whether a value or a branch has turned out to hang on data. */
static bool follow_data(struct branches *branches, uint32_t index, const bool *is_computed,
                        bool *is_unknown)
{
    const struct ir_function *function = branches->function;
    const struct ir_block *block = &function->blocks.items[index];
    bool has_grown = false, hangs_on_data = false;

    for (uint32_t at = 0; at < block->instruction_count; at++) {
        const struct ir_instruction *instruction = ir_block_start(function, block) + at;

        hangs_on_data = instruction->guard != IR_NONE && is_unknown[instruction->guard];
        for (unsigned i = 0; i < instruction->source_count; i++)
            hangs_on_data |= is_unknown[ir_sources(function, instruction)[i]];
        if (!hangs_on_data && branches->marks[index] &&
            (ir_is_pure(instruction) || instruction->opcode == IR_SPECIAL))
            continue;
        for (unsigned i = 0; i < instruction->result_count; i++) {
            ir_value result = ir_results(function, instruction)[i];

            has_grown |= !is_computed[result] && !is_unknown[result];
            is_unknown[result] = !is_computed[result];
        }
    }
    if (hangs_on_data && may_skip(branches, index) && !branches->is_skipped[index])
        branches->is_skipped[index] = has_grown = true;
    return has_grown;
}

bool branches_keep_known(struct branches *branches, const bool *is_computed)
{
    const struct ir_function *function = branches->function;
    bool *is_unknown = calloc(function->values.count + 1, sizeof *is_unknown), has_grown = true;

    if (!is_unknown)
        return false;
    for (ir_value value = 0; value < function->values.count; value++)
        is_unknown[value] = function->values.items[value].is_passed && !is_computed[value];
    memset(branches->is_skipped, 0, function->blocks.count);
    for (unsigned sweep = 0; has_grown && sweep < MAX_SWEEPS; sweep++) {
        has_grown = false;
        mark_reachable(branches);
        for (uint32_t i = 0; i < function->blocks.count; i++)
            has_grown |= follow_data(branches, i, is_computed, is_unknown);
    }
    for (uint32_t i = 0; !has_grown && i < function->blocks.count; i++)
        branches->is_needed[i] |=
            branches->marks[i] && may_skip(branches, i) && !branches->is_skipped[i];
    free(is_unknown);
    return true;
}

static void empty_block(struct ir_function *function, struct ir_block *block)
{
    for (uint32_t i = 0; i < block->instruction_count; i++)
        ir_remove(ir_block_start(function, block) + i);
    *block = (struct ir_block){block->first_instruction, .next = {IR_NONE}};
}

void branches_cut(struct branches *branches, struct ir_work *skipped)
{
    struct ir_function *function = branches->function;
    struct ir_work cut_off = {0};
    bool has_cut = false;

    skip_unneeded(branches);
    for (uint32_t i = 0; i < function->blocks.count; i++) {
        struct ir_block *block = &function->blocks.items[i];

        if (!branches->marks[i]) {
            ir_work_add(&cut_off, &block->work);
            empty_block(function, block);
        } else if (branches->is_skipped[i]) {
            ir_remove(ir_block_terminator(function, block));
            block->target_count = 0;
            block->next = (struct ir_edge){branches->flow.joins[i]};
            has_cut = true;
        }
    }
    /* Otherwise nothing ever led to those blocks. */
    if (has_cut)
        ir_work_add(skipped, &cut_off);
}
