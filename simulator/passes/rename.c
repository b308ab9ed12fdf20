/*
 * Splits machine registers by live range.
 *
 * A guarded write usually ends no live range, as the other lanes keep the old value. But compilers
 * guard whole sequences, whose values are only ever read under the same guard. So a register is
 * live under a condition, and a write under that condition does end its range.
 */
#include "simulator/passes/passes.h"

#define SET_WORDS COUNT_OF(((struct ir_register_set *)0)->words)
#define RANGE_OPERAND (1U << 31) /* marks an operand that holds a range, not yet a value */

/*
 * When a value will be read. Any other condition is a guard, with its negation in the lowest bit.
 */
enum { NEVER, ALWAYS, FIRST_GUARD };

struct block_facts {
    struct ir_register_set read;   /* before any write */
    struct ir_register_set passed; /* live at the start if live at the end */
    struct ir_register_set live;   /* at the start */
    struct ir_register_set live_at_end;
    uint32_t first_range; /* there is one for each live register */
};

struct range {
    uint32_t parent;
    ir_value value; /* at first the register, and in the end the range's own */
    bool crosses_blocks, has_own_value;
};

struct renamer {
    struct ir_function *function;
    struct block_facts *blocks;
    ir_value registers[IR_MAX_REGISTERS]; /* by home */

    /* By value, during a backward walk. A write to a predicate gives its guard a new number. */
    uint32_t *read_when, *guard_numbers;
    uint32_t guard_count;

    bool *continues; /* by operand: a result whose former value lives on */
    ARRAY(struct range) ranges;
};

#define each_register(home, set)                               \
    for (uint32_t word_ = 0, home; word_ < SET_WORDS; word_++) \
        for (uint64_t rest_ = (set)->words[word_];             \
             rest_ && (home = 64 * word_ + __builtin_ctzll(rest_), 1); rest_ &= rest_ - 1)

static uint32_t home_of(const struct renamer *renamer, ir_value value)
{
    return renamer->function->values.items[value].home;
}

/* ---- Liveness ---- */

static uint32_t guard_condition(struct renamer *renamer, const struct ir_instruction *instruction)
{
    if (instruction->guard == IR_NONE)
        return ALWAYS;

    uint32_t *number = &renamer->guard_numbers[instruction->guard];

    if (!*number)
        *number = ++renamer->guard_count;
    return FIRST_GUARD * *number + instruction->guard_is_negated;
}

static uint32_t either(uint32_t a, uint32_t b)
{
    if (a == NEVER || b == NEVER)
        return MAX(a, b);
    return a == b ? a : ALWAYS;
}

/* When the value from before a write is read, given when the value after it is. */
static uint32_t before_write(uint32_t read_when, uint32_t written_when)
{
    if (written_when == ALWAYS || read_when == written_when)
        return NEVER;
    return read_when == ALWAYS ? written_when ^ 1 : read_when;
}

static void step_back(struct renamer *renamer, const struct ir_instruction *instruction)
{
    const ir_value *results = ir_results(renamer->function, instruction);
    const ir_value *sources = ir_sources(renamer->function, instruction);
    uint32_t *read_when = renamer->read_when;
    uint32_t results_read_when = NEVER;

    for (unsigned i = 0; i < instruction->result_count; i++) {
        bool is_temporary = renamer->function->values.items[results[i]].is_temporary;

        results_read_when =
            either(results_read_when, is_temporary ? read_when[results[i]] : ALWAYS);
        renamer->guard_numbers[results[i]] = 0;
    }

    uint32_t runs_when = guard_condition(renamer, instruction);

    for (unsigned i = 0; i < instruction->result_count; i++) {
        read_when[results[i]] = before_write(read_when[results[i]], runs_when);
        renamer->continues[instruction->first_operand + i] = read_when[results[i]] != NEVER;
    }
    /*
     * A temporary is computed in every lane, but needs its sources only where it is read. One that
     * this block never reads may be for the next.
     */
    if (runs_when == ALWAYS && ir_is_pure(instruction) && results_read_when != NEVER)
        runs_when = results_read_when;
    for (unsigned i = 0; i < instruction->source_count; i++)
        read_when[sources[i]] = either(read_when[sources[i]], runs_when);
    if (instruction->guard != IR_NONE)
        read_when[instruction->guard] = ALWAYS;
}

/* The registers that are live at a block's start, given those that are at its end. */
static struct ir_register_set walk_back(struct renamer *renamer, const struct ir_block *block,
                                        const struct ir_register_set *live_at_end)
{
    const struct ir_function *function = renamer->function;
    struct ir_register_set live = {0};

    for (uint32_t home = 0; home < function->register_count; home++)
        renamer->read_when[renamer->registers[home]] =
            ir_register_set_has(live_at_end, home) ? ALWAYS : NEVER;
    for (uint32_t i = block->instruction_count; i-- > 0;)
        step_back(renamer, ir_block_start(function, block) + i);
    for (uint32_t home = 0; home < function->register_count; home++)
        if (renamer->read_when[renamer->registers[home]] != NEVER)
            ir_register_set_add(&live, home);
    return live;
}

static bool update_liveness(struct block_facts *facts)
{
    bool has_changed = false;

    for (unsigned word = 0; word < SET_WORDS; word++) {
        uint64_t now =
            facts->read.words[word] | (facts->live_at_end.words[word] & facts->passed.words[word]);

        has_changed |= now != facts->live.words[word];
        facts->live.words[word] = now;
    }
    return has_changed;
}

static void carry_back(struct renamer *renamer, uint32_t from, const struct ir_edge *edge)
{
    for (unsigned word = 0; word < SET_WORDS; word++)
        renamer->blocks[from].live_at_end.words[word] |=
            renamer->blocks[edge->to].live.words[word] &
            (edge->carries ? edge->carries->words[word] : UINT64_MAX);
}

/* Only an edge whose target has changed is looked at again, so no layout makes this slow. */
static bool spread_liveness(struct renamer *renamer)
{
    struct ir_function *function = renamer->function;
    struct link {
        uint32_t from, next;
        const struct ir_edge *edge;
    };
    ARRAY(struct link) links = {0};
    ARRAY(uint32_t) pending = {0};
    uint32_t *first_link = calloc(function->blocks.count, sizeof *first_link);
    bool *is_pending = calloc(function->blocks.count, sizeof *is_pending);
    bool fits = first_link && is_pending && array_push(&links, (struct link){0}) &&
                array_reserve(&pending, function->blocks.count);
    const struct ir_edge *edge;

    for (uint32_t from = 0; fits && from < function->blocks.count; from++) {
        for (uint32_t i = 0; fits && (edge = ir_block_edge(&function->blocks.items[from], i));
             i++) {
            fits = array_push(&links, (struct link){from, first_link[edge->to], edge});
            first_link[edge->to] = links.count - 1;
        }
        pending.items[pending.count++] = from;
        is_pending[from] = true;
    }
    while (fits && pending.count) {
        uint32_t index = pending.items[--pending.count];

        is_pending[index] = false;
        if (!update_liveness(&renamer->blocks[index]))
            continue;
        for (uint32_t at = first_link[index]; at; at = links.items[at].next) {
            struct link link = links.items[at];

            carry_back(renamer, link.from, link.edge);
            if (!is_pending[link.from])
                pending.items[pending.count++] = link.from;
            is_pending[link.from] = true;
        }
    }
    array_free(&links);
    array_free(&pending);
    free(first_link);
    free(is_pending);
    return fits;
}

static bool find_liveness(struct renamer *renamer)
{
    struct ir_register_set none = {0}, all;

    memset(&all, 0xff, sizeof all);
    for (uint32_t i = 0; i < renamer->function->blocks.count; i++) {
        const struct ir_block *block = &renamer->function->blocks.items[i];

        renamer->blocks[i].read = walk_back(renamer, block, &none);
        renamer->blocks[i].passed = walk_back(renamer, block, &all);
    }
    return spread_liveness(renamer);
}

/* ---- Ranges ---- */

static bool add_range(struct renamer *renamer, uint32_t home, bool crosses_blocks)
{
    return renamer->ranges.count < RANGE_OPERAND - 1 &&
           array_push(&renamer->ranges, (struct range){renamer->ranges.count,
                                                       renamer->registers[home], crosses_blocks});
}

static uint32_t find_range(struct range *ranges, uint32_t index)
{
    while (ranges[index].parent != index)
        index = ranges[index].parent = ranges[ranges[index].parent].parent;
    return index;
}

static void mark_source(const struct renamer *renamer, ir_value *operand, const uint32_t *current)
{
    uint32_t home = *operand == IR_NONE ? IR_NONE : home_of(renamer, *operand);

    if (home != IR_NONE)
        *operand = RANGE_OPERAND | current[home];
}

static bool mark_instruction(struct renamer *renamer, struct ir_instruction *instruction,
                             uint32_t *current)
{
    ir_value *results = ir_results(renamer->function, instruction);
    bool overwrites = instruction->result_count > 0;

    mark_source(renamer, &instruction->guard, current);
    for (unsigned i = 0; i < instruction->source_count; i++)
        mark_source(renamer, &ir_sources(renamer->function, instruction)[i], current);
    for (unsigned i = 0; i < instruction->result_count; i++) {
        uint32_t home = home_of(renamer, results[i]);
        bool continues = renamer->continues[instruction->first_operand + i];

        overwrites &= !continues;
        if (home == IR_NONE)
            continue;
        if (!continues || current[home] == IR_NONE) {
            current[home] = renamer->ranges.count;
            if (!add_range(renamer, home, false))
                return false;
        }
        results[i] = RANGE_OPERAND | current[home];
    }
    if (overwrites && ir_is_pure(instruction))
        instruction->guard = IR_NONE;
    else if (overwrites)
        instruction->flags |= IR_OVERWRITES;
    return true;
}

static void join_along(struct renamer *renamer, const struct ir_edge *edge, const uint32_t *current)
{
    struct range *ranges = renamer->ranges.items;
    uint32_t range = renamer->blocks[edge->to].first_range;

    each_register (home, &renamer->blocks[edge->to].live) {
        if (!edge->carries || ir_register_set_has(edge->carries, home))
            ranges[find_range(ranges, current[home])].parent = find_range(ranges, range);
        range++;
    }
}

static bool mark_block(struct renamer *renamer, uint32_t index)
{
    struct ir_block *block = &renamer->function->blocks.items[index];

    uint32_t current[IR_MAX_REGISTERS], range = renamer->blocks[index].first_range;
    const struct ir_edge *edge;

    walk_back(renamer, block, &renamer->blocks[index].live_at_end);
    memset(current, 0xff, renamer->function->register_count * sizeof *current);
    each_register (home, &renamer->blocks[index].live)
        current[home] = range++;
    for (uint32_t i = 0; i < block->instruction_count; i++)
        if (!mark_instruction(renamer, ir_block_start(renamer->function, block) + i, current))
            return false;
    for (uint32_t i = 0; (edge = ir_block_edge(block, i)); i++)
        join_along(renamer, edge, current);
    return true;
}

static bool find_ranges(struct renamer *renamer)
{
    size_t count = renamer->function->blocks.count;

    for (uint32_t i = 0; i < count; i++) {
        renamer->blocks[i].first_range = renamer->ranges.count;
        each_register (home, &renamer->blocks[i].live)
            if (!add_range(renamer, home, true))
                return false;
    }
    for (uint32_t i = 0; i < count; i++)
        if (!mark_block(renamer, i))
            return false;
    return true;
}

/* A range within one block needs no home, which leaves the allocator free to place it. */
static bool give_value(struct renamer *renamer, ir_value *operand)
{
    if (*operand == IR_NONE || !(*operand & RANGE_OPERAND))
        return true;

    struct ir_function *function = renamer->function;
    struct range *ranges = renamer->ranges.items;
    struct range *range = &ranges[find_range(ranges, *operand & ~RANGE_OPERAND)];

    if (!range->has_own_value) {
        struct ir_value_info info = function->values.items[range->value];

        if (!range->crosses_blocks)
            info.home = IR_NONE;
        if (!array_push(&function->values, info))
            return false;
        range->value = function->values.count - 1;
        range->has_own_value = true;
    }
    *operand = range->value;
    return true;
}

static bool give_values(struct renamer *renamer)
{
    array_each (operand, &renamer->function->operands)
        if (!give_value(renamer, operand))
            return false;
    array_each (instruction, &renamer->function->instructions)
        if (!give_value(renamer, &instruction->guard))
            return false;
    return true;
}

bool rename_registers(struct ir_function *function)
{
    if (!function->register_count)
        return true;

    struct renamer renamer = {
        .function = function,
        .blocks = calloc(function->blocks.count, sizeof *renamer.blocks),
        .read_when = calloc(function->values.count, sizeof *renamer.read_when),
        .guard_numbers = calloc(function->values.count, sizeof *renamer.guard_numbers),
        .continues = calloc(function->operands.count, sizeof *renamer.continues),
    };

    for (ir_value value = 0; value < function->values.count; value++)
        if (home_of(&renamer, value) != IR_NONE)
            renamer.registers[home_of(&renamer, value)] = value;

    bool fits = renamer.blocks && renamer.read_when && renamer.guard_numbers && renamer.continues &&
                find_liveness(&renamer) && find_ranges(&renamer) && give_values(&renamer);

    free(renamer.blocks);
    free(renamer.read_when);
    free(renamer.guard_numbers);
    free(renamer.continues);
    array_free(&renamer.ranges);
    return fits;
}
