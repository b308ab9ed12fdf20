/*
 * Finds how each access can differ between the blocks of a grid. Variation flows forwards from the
 * indices and from memory: through values, and through the branches that choose among their
 * writers.
 */
#include "simulator/passes/control.h"
#include "simulator/passes/passes.h"

/* Each sweep follows one more step against the order of the code. */
#define MAX_SWEEPS 24
#define VARIES_BETWEEN_BLOCKS (IR_VARIES_ANYHOW & ~IR_VARIES_BY_THREAD & ~IR_VARIES_WITH_DATA)

/* The conditions under which something runs. */
struct control {
    uint32_t region; /* a hash of the innermost ones that vary between blocks; 0 for none */
    uint8_t variation;
};

struct value_facts {
    struct control first_write;
    uint8_t variation;
    bool has_writer, has_rival_writers, is_counter;
};

struct spreader {
    struct ir_function *function;
    struct control_flow flow;
    struct control *blocks;
    struct value_facts *values;
    uint8_t stored[IR_LOCAL + 1]; /* what the kernel's own writes add, by space */
    bool has_grown;
    bool knows_counters; /* after the first sweep */
};

static void widen(struct spreader *spreader, uint8_t *variation, unsigned by)
{
    spreader->has_grown |= (by & ~*variation) != 0;
    *variation |= by;
}

static unsigned variation_of(const struct spreader *spreader, ir_value value)
{
    return value == IR_NONE ? 0 : spreader->values[value].variation;
}

/* Anything but a sum makes each lane's distance from the next depend on the block. */
static unsigned mixed(unsigned variation)
{
    bool has_both = variation & IR_VARIES_BY_THREAD && variation & IR_VARIES_BY_BLOCK;

    return has_both ? variation | IR_VARIES_IN_PATTERN : variation;
}

static unsigned scrambled(unsigned variation)
{
    return variation & IR_VARIES_BY_BLOCK ? mixed(variation) | IR_VARIES_ERRATICALLY : variation;
}

static unsigned of_product(unsigned a, unsigned b)
{
    if (!a || !b)
        return a | b;
    return a & b & IR_VARIES_BY_BLOCK ? scrambled(a | b) : mixed(a | b);
}

static uint32_t name_region(uint64_t condition, uint64_t outcome)
{
    return ((condition << 32 | outcome) + 1) * 0x9e3779b97f4a7c15 >> 32 | 1;
}

/* ---- Values ---- */

static unsigned of_special(enum ir_special_register which, unsigned control)
{
    if (which >= IR_BLOCK_INDEX && which < IR_LANE)
        return IR_VARIES_BY_BLOCK;
    if (which == IR_ACTIVE_LANES || which == IR_LIVING_LANES)
        return control & IR_VARIES_IN_PATTERN ? control : 0;
    if (which == IR_FRAME)
        return 0;
    return which <= IR_WARP ? IR_VARIES_BY_THREAD : VARIES_BETWEEN_BLOCKS;
}

static unsigned of_load(const struct spreader *spreader, const struct ir_instruction *load,
                        unsigned address)
{
    enum ir_space space = load->access.space;
    unsigned variation = address;

    if (space != IR_SHARED && space != IR_LOCAL)
        variation |= IR_VARIES_WITH_DATA;
    for (enum ir_space each = IR_GLOBAL; each <= IR_LOCAL; each++)
        if ((space == each || space == IR_GENERIC) && !(load->flags & IR_READ_ONLY))
            variation |= spreader->stored[each];
    return scrambled(variation);
}

/* Or half of a wide one. */
static bool is_sum(enum ir_opcode opcode)
{
    return opcode == IR_ADD || opcode == IR_SUB || opcode == IR_ADD3 || opcode == IR_ADD_CARRY ||
           opcode == IR_MAD || opcode == IR_MAD_WIDE || opcode == IR_SHL_ADD ||
           opcode == IR_LOW_WORD || opcode == IR_HIGH_WORD;
}

static unsigned of_results(const struct spreader *spreader,
                           const struct ir_instruction *instruction, unsigned control)
{
    const ir_value *sources = ir_sources(spreader->function, instruction);
    unsigned of[3] = {0}, all = 0;

    for (unsigned i = 0; i < instruction->source_count; i++) {
        all |= variation_of(spreader, sources[i]);
        of[MIN(i, 2)] = variation_of(spreader, sources[i]);
    }
    switch (instruction->opcode) {
    case IR_SPECIAL:
        return of_special(instruction->special.which, control);
    case IR_LOAD:
        return of_load(spreader, instruction, all);
    case IR_MOVE:
    case IR_CONVERT:
    case IR_LOW_WORD:
    case IR_NEG:
    case IR_NOT:
    case IR_ADD:
    case IR_SUB:
    case IR_ADD3:
    case IR_ADD_CARRY:
    case IR_BROADCAST:
        return all;
    /* An upper word only takes the carries of the lower. */
    case IR_PACK_WORDS:
        return of[0] | (of[1] & (IR_VARIES_BY_BLOCK | IR_VARIES_WITH_DATA));
    case IR_MUL:
    case IR_MUL_WIDE:
    case IR_SHL:
    case IR_MAD:
    case IR_MAD_WIDE:
    case IR_SHL_ADD:
        return of_product(of[0], of[1]) | of[2];
    /* These keep the order of the blocks. */
    case IR_LESS:
    case IR_LESS_EQUAL:
    case IR_MIN:
    case IR_MAX:
    case IR_SHR:
    case IR_HIGH_WORD:
        return mixed(all);
    case IR_AND:
    case IR_OR:
    case IR_LOGIC:
        return instruction->type == IR_PRED ? mixed(all) : scrambled(all);
    default:
        break;
    }
    if (ir_is_pure(instruction) || instruction->opcode == IR_LOOK_UP)
        return scrambled(all);
    if (ir_opcodes[instruction->opcode].kind == IR_READS_WARP || instruction->opcode == IR_BARRIER)
        return scrambled(all | IR_VARIES_BY_THREAD |
                         (control & IR_VARIES_IN_PATTERN ? control : 0));
    return IR_VARIES_ANYHOW;
}

static void note_store(struct spreader *spreader, const struct ir_instruction *store,
                       unsigned control)
{
    bool is_plain = store->opcode == IR_STORE;
    unsigned variation = is_plain ? control | IR_VARIES_BY_THREAD : IR_VARIES_ANYHOW;
    bool names_space = is_plain || store->opcode == IR_ATOMIC || store->opcode == IR_ASYNC_COPY;
    enum ir_space space = names_space ? store->access.space : IR_GENERIC;

    for (unsigned i = 0; i < store->source_count; i++)
        variation |= variation_of(spreader, ir_sources(spreader->function, store)[i]);
    for (enum ir_space each = IR_GLOBAL; each <= IR_LOCAL; each++)
        if (space == each || space == IR_GENERIC)
            widen(spreader, &spreader->stored[each], variation);
}

static bool moves_data_into_memory(const struct ir_instruction *instruction)
{
    return ir_opcodes[instruction->opcode].kind == IR_ACCESS &&
           !(instruction->flags & IR_COUNT_ONLY) &&
           (!instruction->result_count || instruction->opcode == IR_ATOMIC);
}

/* Where writers run under different conditions, those conditions choose the value. */
static void note_write(struct spreader *spreader, struct value_facts *value, unsigned variation,
                       struct control control)
{
    if (!value->has_writer)
        value->first_write = control;
    value->has_writer = true;
    value->has_rival_writers |= value->first_write.region != control.region ||
                                value->first_write.variation != control.variation;

    unsigned choice = value->first_write.variation | control.variation;

    if (value->has_rival_writers && value->is_counter)
        variation |= choice & ~IR_VARIES_IN_PATTERN;
    else if (value->has_rival_writers && spreader->knows_counters)
        variation = scrambled(variation | value->variation | choice);
    widen(spreader, &value->variation, variation);
}

static struct control under_guard(const struct spreader *spreader, struct control control,
                                  const struct ir_instruction *instruction)
{
    unsigned guard = variation_of(spreader, instruction->guard);

    if (guard & (IR_VARIES_BY_BLOCK | IR_VARIES_WITH_DATA))
        control.region += name_region(~instruction->guard, instruction->guard_is_negated);
    control.variation |= guard;
    return control;
}

static void visit(struct spreader *spreader, uint32_t block, struct ir_instruction *instruction)
{
    const struct ir_function *function = spreader->function;
    struct control control = under_guard(spreader, spreader->blocks[block], instruction);
    unsigned variation = of_results(spreader, instruction, control.variation), address = 0;

    /* The lanes that are still in a loop have all taken the same number of steps. */
    bool is_step = spreader->flow.is_in_loop[block] && is_sum(instruction->opcode) &&
                   instruction->guard == IR_NONE;

    for (unsigned i = 0; i < instruction->result_count; i++) {
        struct value_facts *value = &spreader->values[ir_results(function, instruction)[i]];

        value->is_counter |= is_step;
        note_write(spreader, value, variation, control);
    }
    if (moves_data_into_memory(instruction))
        note_store(spreader, instruction, control.variation);
    for (unsigned i = 0; i < ir_opcodes[instruction->opcode].address_sources; i++)
        address |= variation_of(spreader, ir_sources(function, instruction)[i]);
    instruction->variation =
        (struct ir_variation){control.region, block, control.variation, address};
}

/* ---- Branches ---- */

static unsigned of_branch(const struct spreader *spreader, uint32_t block)
{
    const struct ir_function *function = spreader->function;
    const struct ir_instruction *last =
        ir_block_terminator(function, &function->blocks.items[block]);
    unsigned variation = variation_of(spreader, last->guard);

    if (last->opcode == IR_SWITCH)
        variation |= scrambled(variation_of(spreader, ir_sources(function, last)[0]));
    return variation;
}

static void spread_control(struct spreader *spreader)
{
    struct control *blocks = spreader->blocks;

    for (uint32_t i = 0; i < spreader->function->blocks.count; i++)
        blocks[i].region = 0;
    array_each (on, &spreader->flow.dependences) {
        unsigned variation = of_branch(spreader, on->branch);

        widen(spreader, &blocks[on->block].variation, variation | blocks[on->branch].variation);
        if (variation & (IR_VARIES_BY_BLOCK | IR_VARIES_WITH_DATA))
            blocks[on->block].region += name_region(on->branch, on->edge);
    }
    array_each (on, &spreader->flow.dependences)
        blocks[on->block].region = blocks[on->block].region ?: blocks[on->branch].region;
}

static void sweep(struct spreader *spreader)
{
    struct ir_function *function = spreader->function;

    spreader->has_grown = !spreader->knows_counters;
    spread_control(spreader);
    for (ir_value value = 0; value < function->values.count; value++)
        spreader->values[value].has_writer = spreader->values[value].has_rival_writers = false;
    for (uint32_t block = 0; block < function->blocks.count; block++) {
        struct ir_instruction *first = ir_block_start(function, &function->blocks.items[block]);
        struct control control = spreader->blocks[block];

        function->blocks.items[block].variation =
            (struct ir_variation){control.region, block, control.variation};
        for (uint32_t i = 0; i < function->blocks.items[block].instruction_count; i++)
            if (first[i].opcode != IR_NOP)
                visit(spreader, block, &first[i]);
    }
    spreader->knows_counters = true;
}

static void assume_any_variation(struct ir_function *function)
{
    for (uint32_t i = 0; i < function->blocks.count; i++)
        function->blocks.items[i].variation =
            (struct ir_variation){name_region(IR_NONE, i), IR_NONE, IR_VARIES_ANYHOW};
    array_each (instruction, &function->instructions)
        instruction->variation = (struct ir_variation){name_region(instruction->origin, IR_NONE),
                                                       IR_NONE, IR_VARIES_ANYHOW, IR_VARIES_ANYHOW};
}

bool find_variation(struct ir_kernel *kernel)
{
    struct ir_function *function = kernel->functions;
    struct spreader spreader = {
        .function = function,
        .blocks = calloc(function->blocks.count + 1, sizeof *spreader.blocks),
        .values = calloc(function->values.count + 1, sizeof *spreader.values),
        .has_grown = true,
    };
    bool fits = spreader.blocks && spreader.values &&
                control_flow_find(&spreader.flow, function, CALLS_FOLLOWED);

    /* Only PTX has further functions, and they are not followed. */
    for (uint32_t i = 1; i < kernel->function_count; i++) {
        assume_any_variation(&kernel->functions[i]);
        memset(spreader.stored, IR_VARIES_ANYHOW, sizeof spreader.stored);
    }
    for (unsigned i = 0; fits && spreader.has_grown && i < MAX_SWEEPS; i++)
        sweep(&spreader);
    if (spreader.has_grown || spreader.flow.is_tangled)
        assume_any_variation(function);
    control_flow_free(&spreader.flow);
    free(spreader.blocks);
    free(spreader.values);
    return fits;
}
