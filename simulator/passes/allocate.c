/*
 * Gives values their rows.
 *
 * Most values are born and die within one basic block. Lanes never join or leave there, so these
 * need no masking, and they can share a few rows that stay in the cache. The rest are pinned.
 */
#include "simulator/passes/passes.h"

struct lifetime {
    uint32_t block, last_use;
    bool is_cleared, has_row;
};

struct allocator {
    const struct ir_function *function;
    struct row_allocation *allocation;
    struct lifetime *lifetimes;
    struct row homes[IR_MAX_REGISTERS];
    ARRAY(uint32_t) free_offsets[IR_WIDTH_COUNT];
};

static void note_use(struct allocator *allocator, ir_value value, uint32_t block, uint32_t index,
                     bool defines)
{
    struct row *row = &allocator->allocation->rows[value];
    struct lifetime *lifetime = &allocator->lifetimes[value];

    if (!row->is_used) {
        row->is_used = true;
        row->is_pinned = lifetime->is_cleared = !defines;
        lifetime->block = block;
    }
    row->is_pinned |= lifetime->block != block;
    lifetime->last_use = index;
}

static void note_instruction(struct allocator *allocator, uint32_t block, uint32_t index)
{
    const struct ir_function *function = allocator->function;
    const struct ir_instruction *instruction = &function->instructions.items[index];
    const ir_value *operands = ir_results(function, instruction);
    unsigned count = instruction->result_count + instruction->source_count;

    if (instruction->guard != IR_NONE)
        note_use(allocator, instruction->guard, block, index, false);
    for (unsigned i = instruction->result_count; i < count; i++)
        note_use(allocator, operands[i], block, index, false);
    for (unsigned i = 0; i < instruction->result_count; i++) {
        /* A value with one writer is written before it is read, if a compiler made the code. */
        allocator->lifetimes[operands[i]].is_cleared |=
            allocator->allocation->rows[operands[i]].is_used;
        note_use(allocator, operands[i], block, index,
                 !ir_merges_result(function, instruction, operands[i]));
    }
    /* Other lanes may run while these wait at the end of their block. */
    for (unsigned i = 0; ir_ends_block(instruction) && i < count; i++)
        allocator->allocation->rows[operands[i]].is_pinned = true;
}

static void find_lifetimes(struct allocator *allocator)
{
    const struct ir_function *function = allocator->function;

    for (ir_value value = 0; value < function->values.count; value++)
        if (function->values.items[value].is_passed)
            note_use(allocator, value, IR_NONE, IR_NONE, false);
    for (uint32_t i = 0, block = 0; i < function->instructions.count; i++) {
        note_instruction(allocator, block, i);
        if (ir_ends_block(&function->instructions.items[i]))
            block++;
    }
}

static uint32_t fresh_offset(struct row_allocation *allocation, enum ir_width width)
{
    uint64_t offset = ROUND_UP(allocation->bytes, MIN(row_bytes_of(width), CACHE_LINE_BYTES));

    allocation->bytes = offset + row_bytes_of(width);
    return offset;
}

/* The live ranges of one machine register share a row. */
static void pin(struct allocator *allocator, ir_value value)
{
    const struct ir_value_info *info = &allocator->function->values.items[value];
    struct row *row = &allocator->allocation->rows[value];
    struct row *home = info->home == IR_NONE ? NULL : &allocator->homes[info->home];

    row->offset =
        home && home->is_used ? home->offset : fresh_offset(allocator->allocation, info->width);
    if (home)
        *home = *row;
    allocator->lifetimes[value].has_row = true;
}

static void place_pinned(struct allocator *allocator, bool cleared)
{
    const struct ir_function *function = allocator->function;

    for (enum ir_width width = 0; width < IR_WIDTH_COUNT; width++)
        for (ir_value value = 0; value < function->values.count; value++)
            if (allocator->allocation->rows[value].is_pinned &&
                function->values.items[value].width == width &&
                cleared ==
                    (allocator->lifetimes[value].is_cleared && !ir_is_constant(function, value)))
                pin(allocator, value);
}

static void take_row(struct allocator *allocator, ir_value value)
{
    enum ir_width width = allocator->function->values.items[value].width;
    __typeof__(allocator->free_offsets[0]) *offsets = &allocator->free_offsets[width];

    if (allocator->lifetimes[value].has_row)
        return;
    allocator->lifetimes[value].has_row = true;
    allocator->allocation->rows[value].offset = offsets->count
                                                    ? offsets->items[--offsets->count]
                                                    : fresh_offset(allocator->allocation, width);
}

static bool release_row(struct allocator *allocator, ir_value value, uint32_t index)
{
    const struct row *row = &allocator->allocation->rows[value];
    struct lifetime *lifetime = &allocator->lifetimes[value];

    if (row->is_pinned || !lifetime->has_row || lifetime->last_use != index)
        return true;
    lifetime->has_row = false;
    return array_push(&allocator->free_offsets[allocator->function->values.items[value].width],
                      row->offset);
}

static bool place_the_rest(struct allocator *allocator)
{
    const struct ir_function *function = allocator->function;
    bool fits = true;

    for (uint32_t index = 0; index < function->instructions.count; index++) {
        const struct ir_instruction *instruction = &function->instructions.items[index];
        const ir_value *operands = ir_results(function, instruction);

        for (unsigned i = 0; i < instruction->result_count; i++)
            take_row(allocator, operands[i]);
        for (unsigned i = 0; i < instruction->result_count + instruction->source_count; i++)
            fits &= release_row(allocator, operands[i], index);
        if (instruction->guard != IR_NONE)
            fits &= release_row(allocator, instruction->guard, index);
    }
    return fits;
}

bool allocate_rows(const struct ir_function *function, struct row_allocation *allocation)
{
    struct allocator allocator = {function, allocation,
                                  calloc(function->values.count + 1, sizeof *allocator.lifetimes)};

    *allocation = (struct row_allocation){calloc(function->values.count + 1, sizeof(struct row))};

    bool fits = allocator.lifetimes && allocation->rows;

    if (fits) {
        find_lifetimes(&allocator);
        place_pinned(&allocator, true);
        allocation->cleared_bytes = allocation->bytes;
        place_pinned(&allocator, false);
        fits = place_the_rest(&allocator);
    }
    for (enum ir_width width = 0; width < IR_WIDTH_COUNT; width++)
        array_free(&allocator.free_offsets[width]);
    free(allocator.lifetimes);
    return fits;
}
