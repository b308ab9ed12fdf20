/*
 * Finds the instructions that a launch needs. From those that it needs in any case, need flows
 * backwards through values, memory and branches. The order of instructions is ignored, which costs
 * little since each value is one live range.
 */
#include "simulator/passes/branches.h"
#include "simulator/passes/origins.h"
#include "simulator/passes/passes.h"

/* Each round follows need through one more store or branch. After the last, all are needed. */
#define MAX_ROUNDS 32
#define STACK_WORD_BITS 4096

enum need {
    NEED_NOTHING,
    NEED_ADDRESS, /* an access whose data matter to nothing is only counted */
    NEED_ALL,
};

struct function_slice {
    struct ir_function *function;
    uint8_t *needs;            /* by instruction */
    bool *is_needed;           /* by value */
    const origin_set *origins; /* by value */

    /* Each value's writers, as a list. Links count from 1. */
    uint32_t *first_link;
    struct link {
        uint32_t instruction, next;
    } * links;

    ir_value *pending; /* needed values whose writers have yet to be told */
    size_t pending_count;

    struct branches branches;
};

/* Memory that an instruction may touch, or that needed loads may read. */
struct region {
    origin_set global, shared;
    /* On the stack: fixed words, hashed; or any, through an address that varies. */
    uint32_t first_word, word_count;
    bool is_local, varies;
};

struct slicer {
    const struct ir_kernel *kernel;
    enum slice_goal goal;
    struct function_slice *slices;
    struct region needed;
    uint64_t needed_words[STACK_WORD_BITS / 64];
    struct arena arena;
};

/* ---- Memory ---- */

static struct region region_at(const struct function_slice *slice,
                               const struct ir_instruction *instruction, enum ir_space space,
                               unsigned source)
{
    ir_value address = ir_sources(slice->function, instruction)[source];
    origin_set origins =
        slice->origins && slice->origins[address] ? slice->origins[address] : ANY_ORIGIN;
    const struct ir_access *access = &instruction->access;
    uint64_t base;

    if (space == IR_GLOBAL)
        return (struct region){.global = origins};
    /* A shared address is a plain number in machine code, so a parameter in it is only an index. */
    if (space == IR_SHARED)
        return (struct region){.shared = origins >> 32 ? origins : ANY_ORIGIN};
    if (space == IR_GENERIC)
        return (struct region){origins, ANY_ORIGIN, .is_local = true, .varies = true};
    if (space == IR_CONST)
        return (struct region){0};
    if (space == IR_LOCAL && ir_is_literal(slice->function, address, &base))
        return (struct region){.first_word = (uint32_t)(base + access->offset) / WORD_BYTES,
                               .word_count =
                                   DIVIDE_UP(access->element_bytes * access->elements, WORD_BYTES),
                               .is_local = true};
    /* A function may reach its own parameters, which lie on the stack, through that space. */
    return (struct region){.is_local = true, .varies = true};
}

/* A tensor is taken to have the origin of its map. A map among the parameters has none. */
static struct region tensor_region(const struct function_slice *slice,
                                   const struct ir_instruction *instruction)
{
    unsigned map = instruction->access.space == IR_GLOBAL ? 0 : 1;

    return (struct region){.global = slice->origins[ir_sources(slice->function, instruction)[map]]};
}

static struct region region_read(const struct function_slice *slice,
                                 const struct ir_instruction *instruction)
{
    if (instruction->flags & IR_READ_ONLY)
        return (struct region){0};
    switch (instruction->opcode) {
    case IR_LOAD:
    case IR_ATOMIC:
    case IR_MATRIX_LOAD:
        return region_at(slice, instruction, instruction->access.space, 0);
    case IR_FRAGMENT_LOAD:
        return region_at(slice, instruction, instruction->transfer->space, 0);
    case IR_ASYNC_COPY:
    case IR_BULK_COPY:
        return region_at(slice, instruction, instruction->access.source_space, 1);
    case IR_TENSOR_COPY:
        if (instruction->access.source_space == IR_GLOBAL)
            return tensor_region(slice, instruction);
        return (struct region){.shared = ANY_ORIGIN};
    case IR_GROUP_MULTIPLY:
        return (struct region){.shared = ANY_ORIGIN};
    default:
        return (struct region){0};
    }
}

static struct region region_written(const struct function_slice *slice,
                                    const struct ir_instruction *instruction)
{
    switch (instruction->opcode) {
    case IR_STORE:
    case IR_ATOMIC:
    case IR_MATRIX_STORE:
    case IR_ASYNC_COPY:
    case IR_BULK_COPY:
        return region_at(slice, instruction, instruction->access.space, 0);
    case IR_TENSOR_COPY:
        if (instruction->access.space == IR_SHARED)
            return (struct region){.shared = ANY_ORIGIN};
        return (struct region){0};
    case IR_FRAGMENT_STORE:
        return region_at(slice, instruction, instruction->transfer->space, 0);
    case IR_UNSUPPORTED_ACCESS:
        if (instruction->flags & IR_READ_ONLY)
            return (struct region){0};
        return (struct region){.shared = ANY_ORIGIN};
    default:
        return (struct region){0};
    }
}

static void need_region(struct slicer *slicer, struct region region)
{
    slicer->needed.global |= region.global;
    slicer->needed.shared |= region.shared;
    slicer->needed.is_local |= region.is_local;
    slicer->needed.varies |= region.varies;
    for (uint32_t i = 0; i < region.word_count; i++) {
        uint32_t word = (region.first_word + i) % STACK_WORD_BITS;

        slicer->needed_words[word / 64] |= 1ULL << word % 64;
    }
}

static bool region_is_needed(const struct slicer *slicer, struct region region)
{
    const struct region *needed = &slicer->needed;

    for (uint32_t i = 0; i < region.word_count; i++) {
        uint32_t word = (region.first_word + i) % STACK_WORD_BITS;

        if (slicer->needed_words[word / 64] >> word % 64 & 1)
            return true;
    }
    return region.global & needed->global || region.shared & needed->shared ||
           (region.is_local && needed->is_local && (region.varies || needed->varies));
}

/* ---- Values ---- */

static void need_value(struct function_slice *slice, ir_value value)
{
    if (value == IR_NONE || slice->is_needed[value])
        return;
    slice->is_needed[value] = true;
    slice->pending[slice->pending_count++] = value;
}

static bool calls(const struct slicer *slicer, const struct ir_instruction *instruction,
                  const char *name)
{
    return instruction->opcode == IR_CALL && instruction->call->symbol != IR_NONE &&
           strcmp(slicer->kernel->symbols[instruction->call->symbol].name, name) == 0;
}

/* Printing shows no address, and a failed assertion ends the launch whatever it says. */
static bool ignores_arguments(const struct slicer *slicer, const struct ir_instruction *instruction)
{
    return slicer->goal == SLICE_ADDRESSES &&
           (calls(slicer, instruction, "vprintf") || calls(slicer, instruction, "__assertfail"));
}

static bool calls_own_code(const struct slicer *slicer, const struct ir_call *call)
{
    return call->symbol == IR_NONE || !slicer->kernel->symbols[call->symbol].is_external;
}

static void need_instruction(struct slicer *slicer, struct function_slice *slice, uint32_t index,
                             enum need need)
{
    const struct ir_instruction *instruction = &slice->function->instructions.items[index];
    unsigned sources = need == NEED_ALL ? instruction->source_count
                                        : ir_opcodes[instruction->opcode].address_sources;

    if (slice->needs[index] >= need)
        return;
    slice->needs[index] = need;
    need_value(slice, instruction->guard);
    if (ignores_arguments(slicer, instruction))
        return;
    for (unsigned i = 0; i < sources; i++)
        need_value(slice, ir_sources(slice->function, instruction)[i]);
    if (instruction->opcode == IR_TENSOR_COPY && slicer->goal == SLICE_ADDRESSES)
        need_region(slicer, tensor_region(slice, instruction));
    if (need != NEED_ALL || slicer->goal == SLICE_RESULTS)
        return;
    need_region(slicer, region_read(slice, instruction));
    /* Between two frames, the callee's own loads say whether arguments are needed. */
    if (instruction->opcode == IR_CALL &&
        (!calls_own_code(slicer, instruction->call) || instruction->result_count))
        need_region(slicer, (struct region){.is_local = true, .varies = true});
}

static void follow_values(struct slicer *slicer, struct function_slice *slice)
{
    while (slice->pending_count) {
        ir_value value = slice->pending[--slice->pending_count];

        if (slice->function->values.items[value].is_passed)
            need_region(slicer, (struct region){.is_local = true, .varies = true});
        for (uint32_t at = slice->first_link[value]; at; at = slice->links[at].next)
            need_instruction(slicer, slice, slice->links[at].instruction, NEED_ALL);
    }
}

/* Returns whether any store has become needed. */
static bool follow_memory(struct slicer *slicer, struct function_slice *slice, bool takes_all)
{
    bool has_grown = false;

    for (uint32_t i = 0; i < slice->function->instructions.count; i++) {
        const struct ir_instruction *instruction = &slice->function->instructions.items[i];

        if (ir_opcodes[instruction->opcode].kind == IR_ACCESS && slice->needs[i] != NEED_ALL &&
            (takes_all || region_is_needed(slicer, region_written(slice, instruction)))) {
            need_instruction(slicer, slice, i, NEED_ALL);
            has_grown = true;
        }
    }
    follow_values(slicer, slice);
    return has_grown;
}

/* Returns whether any branch has become needed. */
static bool follow_branches(struct slicer *slicer, struct function_slice *slice, bool takes_all)
{
    const struct ir_function *function = slice->function;
    struct branches *branches = &slice->branches;
    bool has_grown = false;

    for (uint32_t at = 0; at < function->blocks.count; at++) {
        const struct ir_block *block = &function->blocks.items[at];

        branches->is_needed[at] |= takes_all;
        for (uint32_t i = 0; i < block->instruction_count && !branches->has_work[at]; i++)
            branches->has_work[at] = slice->needs[block->first_instruction + i] != NEED_NOTHING;
    }
    branches_follow_work(branches);
    for (uint32_t at = 0; at < function->blocks.count; at++) {
        const struct ir_block *block = &function->blocks.items[at];
        uint32_t last = block->first_instruction + block->instruction_count - 1;

        if (branches->is_needed[at] && block->target_count && slice->needs[last] != NEED_ALL) {
            need_instruction(slicer, slice, last, NEED_ALL);
            has_grown = true;
        }
    }
    follow_values(slicer, slice);
    return has_grown;
}

/* These are needed if they are reached, and are no reason to reach them. */
static bool only_steers(const struct ir_instruction *instruction)
{
    enum ir_opcode opcode = instruction->opcode;

    return opcode == IR_CONTINUE || opcode == IR_BRANCH || opcode == IR_SWITCH ||
           opcode == IR_RECONVERGE || opcode == IR_YIELD;
}

/* The least that an instruction needs, whatever becomes of its results. */
static enum need initial_need(enum slice_goal goal, const struct ir_instruction *instruction)
{
    switch (ir_opcodes[instruction->opcode].kind) {
    case IR_PURE:
        return NEED_NOTHING;
    case IR_READS_WARP:
        return instruction->flags & IR_WAITS && goal == SLICE_RESULTS ? NEED_ALL : NEED_NOTHING;
    case IR_DATA_EFFECT:
        return goal == SLICE_RESULTS ? NEED_ALL : NEED_NOTHING;
    case IR_ACCESS:
        if (goal == SLICE_RESULTS)
            return NEED_ALL;
        return instruction->flags & IR_UNCOUNTED ? NEED_NOTHING : NEED_ADDRESS;
    default:
        return goal == SLICE_ADDRESSES && only_steers(instruction) ? NEED_NOTHING : NEED_ALL;
    }
}

static bool start_slice(struct slicer *slicer, struct function_slice *slice,
                        struct ir_function *function)
{
    struct arena *arena = &slicer->arena;
    uint32_t link_count = 0;

    *slice = (struct function_slice){
        .function = function,
        .needs = arena_new(arena, uint8_t, function->instructions.count),
        .is_needed = arena_new(arena, bool, function->values.count + 1),
        .origins = slicer->goal == SLICE_ADDRESSES ? origins_find(function, arena) : NULL,
        .first_link = arena_new(arena, uint32_t, function->values.count + 1),
        .links = arena_new(arena, struct link, function->operands.count + 1),
        .pending = arena_new(arena, ir_value, function->values.count + 1),
    };
    if (arena->failed ||
        (slicer->goal == SLICE_ADDRESSES && !branches_start(&slice->branches, function, arena)))
        return false;
    for (uint32_t i = 0; i < function->instructions.count; i++) {
        const struct ir_instruction *instruction = &function->instructions.items[i];

        for (unsigned k = 0; k < instruction->result_count; k++) {
            uint32_t *first = &slice->first_link[ir_results(function, instruction)[k]];

            slice->links[++link_count] = (struct link){i, *first};
            *first = link_count;
        }
        need_instruction(slicer, slice, i, initial_need(slicer->goal, instruction));
    }
    for (uint32_t i = 0; i < function->result_count; i++)
        if (function->results[i].kind == IR_IN_VALUE)
            need_value(slice, function->results[i].index);
    follow_values(slicer, slice);
    return true;
}

/* ---- Cutting ---- */

static void drop_results(struct ir_instruction *instruction)
{
    instruction->first_operand += instruction->result_count;
    instruction->result_count = 0;
}

static bool has_needed_result(const struct function_slice *slice,
                              const struct ir_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->result_count; i++)
        if (slice->is_needed[ir_results(slice->function, instruction)[i]])
            return true;
    return false;
}

static void cut_instruction(const struct function_slice *slice, struct ir_instruction *instruction,
                            enum need need)
{
    if (need == NEED_NOTHING) {
        ir_remove(instruction);
    } else if (need == NEED_ADDRESS) {
        drop_results(instruction);
        instruction->source_count = ir_opcodes[instruction->opcode].address_sources;
        instruction->flags |= IR_COUNT_ONLY;
    } else if (instruction->opcode == IR_ATOMIC && !has_needed_result(slice, instruction)) {
        drop_results(instruction);
    }
}

/* A budget of instructions is spent only on those that still run. */
static void recount(const struct ir_function *function, struct ir_block *block)
{
    const struct ir_instruction *start = ir_block_start(function, block);
    uint32_t count = 0, origin = IR_NONE;

    for (uint32_t i = 0; i < block->instruction_count; i++)
        if (start[i].opcode != IR_NOP && start[i].opcode != IR_CONTINUE &&
            start[i].origin != origin) {
            origin = start[i].origin;
            count++;
        }
    block->source_instructions = count;
}

static void cut(const struct slicer *slicer, const struct function_slice *slice)
{
    struct ir_function *function = slice->function;

    for (uint32_t i = 0; i < function->instructions.count; i++)
        cut_instruction(slice, &function->instructions.items[i], slice->needs[i]);
    if (slicer->goal == SLICE_ADDRESSES)
        array_each (block, &function->blocks)
            recount(function, block);
}

static void cut_branches(struct slicer *slicer, struct function_slice *slice,
                         struct ir_work *skipped)
{
    branches_cut(&slice->branches, skipped);
    for (uint32_t i = 0; i < slice->function->instructions.count; i++) {
        const struct ir_instruction *instruction = &slice->function->instructions.items[i];

        if (instruction->opcode == IR_NOP)
            slice->needs[i] = NEED_NOTHING;
        else if (only_steers(instruction))
            need_instruction(slicer, slice, i, NEED_ALL);
    }
    follow_values(slicer, slice);
}

static void follow_need(struct slicer *slicer, bool through_branches)
{
    bool has_grown = true;

    for (unsigned round = 0; has_grown; round++) {
        has_grown = false;
        for (uint32_t i = 0; i < slicer->kernel->function_count; i++) {
            has_grown |= follow_memory(slicer, &slicer->slices[i], round == MAX_ROUNDS);
            if (through_branches)
                has_grown |= follow_branches(slicer, &slicer->slices[i], round == MAX_ROUNDS);
        }
    }
}

bool slice_kernel(struct ir_kernel *kernel, enum slice_goal goal)
{
    struct slicer slicer = {kernel, goal};
    bool fits =
        (slicer.slices = arena_new(&slicer.arena, struct function_slice, kernel->function_count));

    for (uint32_t i = 0; fits && i < kernel->function_count; i++)
        fits = start_slice(&slicer, &slicer.slices[i], &kernel->functions[i]);
    if (fits && goal == SLICE_ADDRESSES) {
        follow_need(&slicer, true);
        for (uint32_t i = 0; i < kernel->function_count; i++)
            fits &= branches_keep_known(&slicer.slices[i].branches, slicer.slices[i].is_needed);
        follow_need(&slicer, true);
        for (uint32_t i = 0; i < kernel->function_count; i++)
            cut_branches(&slicer, &slicer.slices[i], &kernel->needs.skipped);
        follow_need(&slicer, false);
    }
    for (uint32_t i = 0; fits && i < kernel->function_count; i++)
        cut(&slicer, &slicer.slices[i]);
    for (uint32_t i = 0; slicer.slices && i < kernel->function_count; i++)
        control_flow_free(&slicer.slices[i].branches.flow);
    arena_free(&slicer.arena);
    return fits;
}
