#include "simulator/passes/origins.h"

/* Half of the bits go to parameters, and half to variables. */
#define HALF 32
/* Each sweep follows one more step against the order of the code. */
#define MAX_SWEEPS 32

static origin_set origin_of_constant(const struct ir_constant *constant)
{
    switch (constant->kind) {
    case IR_PARAMETER:
        return 1ULL << constant->index / sizeof(uint64_t) % HALF;
    case IR_SHARED_ADDRESS:
    case IR_VARIABLE_ADDRESS:
        return 1ULL << (HALF + constant->index % HALF);
    default:
        return 0;
    }
}

static origin_set origins_of_results(const struct ir_function *function,
                                     const struct ir_instruction *instruction,
                                     const origin_set *origins)
{
    const ir_value *sources = ir_sources(function, instruction);
    origin_set found = 0;

    switch (instruction->opcode) {
    /* What is scaled is an index, not a pointer. */
    case IR_SPECIAL:
    case IR_MUL:
    case IR_MUL_HIGH:
    case IR_MUL_WIDE:
    case IR_SHL:
    case IR_FUNNEL_LEFT:
    case IR_DIV:
    case IR_REM:
        return 0;
    case IR_MAD:
    case IR_MAD_WIDE:
    case IR_SHL_ADD:
        return origins[sources[2]];
    case IR_BROADCAST:
        return origins[sources[0]];
    default:
        break;
    }
    if (!ir_is_pure(instruction))
        return ANY_ORIGIN;
    for (unsigned i = 0; i < instruction->source_count; i++)
        found |= origins[sources[i]];
    return found;
}

static bool sweep(const struct ir_function *function, origin_set *origins)
{
    bool has_changed = false;

    array_each (instruction, &function->instructions) {
        origin_set found = origins_of_results(function, instruction, origins);

        for (unsigned i = 0; i < instruction->result_count; i++) {
            ir_value result = ir_results(function, instruction)[i];

            if (function->values.items[result].width == IR_WIDTH_PREDICATE)
                continue;
            has_changed |= (found & ~origins[result]) != 0;
            origins[result] |= found;
        }
    }
    return has_changed;
}

origin_set *origins_find(const struct ir_function *function, struct arena *arena)
{
    origin_set *origins = arena_new(arena, origin_set, function->values.count + 1);
    unsigned sweeps = 0;

    if (!origins)
        return NULL;
    for (ir_value value = 0; value < function->values.count; value++) {
        const struct ir_value_info *info = &function->values.items[value];

        origins[value] = info->is_passed ? ANY_ORIGIN : origin_of_constant(&info->constant);
    }
    while (sweeps < MAX_SWEEPS && sweep(function, origins))
        sweeps++;
    if (sweeps == MAX_SWEEPS)
        memset(origins, 0xff, function->values.count * sizeof *origins);
    return origins;
}
