/* Branches and convergence, and the places that they lead to. */
#include "simulator/sass/lowering.h"

/* ---- Places ---- */

struct section *section_at(const struct sections *sections, uint64_t address)
{
    uint32_t number = sim_code_section_at(address);
    const struct map_entry *entry = map_find(&sections->by_number, &number, sizeof number);
    struct section *section = entry ? entry->pointer : NULL;

    if (!section || address % ISA_INSTRUCTION_BYTES ||
        (uint32_t)address / ISA_INSTRUCTION_BYTES >= section->instruction_count)
        return NULL;
    return section;
}

struct subroutine *section_subroutine(const struct section *section, uint32_t offset)
{
    uint32_t low = 0, high = section->subroutine_count;

    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;

        if (section->subroutines[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return &section->subroutines[low];
}

struct subroutine *subroutine_at(const struct sections *sections, uint64_t address)
{
    const struct section *section = section_at(sections, address);

    return section ? section_subroutine(section, address) : NULL;
}

uint64_t target_address(const struct sass *sass, unsigned position)
{
    return address_in_hand(sass) + ISA_INSTRUCTION_BYTES + sass->operands[position].value;
}

/* NULL outside the kernel's code. */
static uint32_t *block_slot(const struct sass *sass, uint64_t address)
{
    const struct section *section = section_at(sass->sections, address);

    return section ? &section->blocks[(uint32_t)address / ISA_INSTRUCTION_BYTES] : NULL;
}

uint32_t block_at_address(struct sass *sass, uint64_t address)
{
    const uint32_t *slot = block_slot(sass, address);

    require(sass, slot && *slot);
    return *slot;
}

static void mark(struct sass *sass, uint64_t address)
{
    uint32_t *slot = block_slot(sass, address);

    if (slot && !*slot)
        *slot = ir_new_block(sass->ir);
}

static void mark_targets(struct sass *sass, const uint8_t *code)
{
    enum { TARGET = 2 };
    enum isa_opcode opcode = isa_peek(sass->code->arch, code);

    if ((opcode != OP_BRA && opcode != OP_CALL) ||
        !isa_decode(sass->code->arch, code, &sass->instruction))
        return;

    const struct sim_relocation *relocation = instruction_relocation(sass);

    if (sass->operands[TARGET].kind == ISA_TARGET)
        mark(sass, target_address(sass, TARGET));
    if (relocation)
        mark(sass, relocation->addend);
    if (opcode == OP_CALL)
        mark(sass, address_in_hand(sass) + ISA_INSTRUCTION_BYTES);
}

static void mark_section(struct sass *sass, struct section *section)
{
    const struct sim_code_section *code = section->code;

    sass->section = section;
    for (uint32_t i = 0; i < section->subroutine_count; i++) {
        struct subroutine *subroutine = &section->subroutines[i];

        mark(sass, sim_code_address(section->number, subroutine->offset));
        subroutine->touched = ir_new(sass->ir, struct ir_register_set, 1);
        subroutine->spared = ir_new(sass->ir, struct ir_register_set, 1);
    }
    for (uint32_t i = 0; i < section->instruction_count; i++) {
        sass->offset = i * ISA_INSTRUCTION_BYTES;
        mark_targets(sass, code->code.bytes + sass->offset);
    }
    for (size_t i = 0; i < code->indirect_branch_count; i++)
        for (size_t k = 0; k < code->indirect_branches[i].target_count; k++)
            mark(sass, sim_code_address(section->number, code->indirect_branches[i].targets[k]));
}

void find_blocks(struct sass *sass)
{
    struct sections *sections = sass->sections;

    for (uint32_t i = 0; i < sections->count; i++) {
        sections->items[i].blocks = calloc(sections->items[i].instruction_count, sizeof(uint32_t));
        if (!sections->items[i].blocks)
            longjmp(sass->ir->out_of_memory, 1);
    }
    for (uint32_t i = 0; i < sections->count; i++)
        mark_section(sass, &sections->items[i]);
}

/* ---- Branches ---- */

/* A jump out of a subroutine has another return for it. */
static uint32_t jump_target(struct sass *sass, uint64_t address)
{
    uint32_t block = block_at_address(sass, address);

    sass->shares_returns |= subroutine_at(sass->sections, address) != sass->subroutine;
    return block;
}

/* Whether the lanes of a mask that have not exited are other than those that are here. */
static ir_value is_diverged(struct sass *sass, unsigned position)
{
    struct ir_builder *ir = sass->ir;
    ir_value named = sass->operands[position].kind == ISA_ABSENT
                         ? ir_u32(ir, ALL_LANES)
                         : get_source(sass, position, IR_U32);
    ir_value living =
        ir_binary(ir, IR_AND, IR_U32, named, ir_read_special(ir, IR_WIDTH_32, IR_LIVING_LANES));

    return ir_compare(ir, IR_IS_LESS | IR_IS_GREATER, IR_U32, 0, living,
                      ir_read_special(ir, IR_WIDTH_32, IR_ACTIVE_LANES));
}

/* .U takes all lanes or none: all if all want to or, with .ANY, if any does. */
void sass_branch(struct sass *sass)
{
    uint32_t block = jump_target(sass, target_address(sass, 2));
    bool is_uniform = take(sass, MOD_U), takes_any = take(sass, MOD_ANY);

    add_predicate(sass, 0);
    if (take(sass, MOD_DIV)) {
        add_condition(sass, is_diverged(sass, 1));
    } else if (take(sass, MOD_CONV)) {
        add_condition(sass, ir_not(sass->ir, is_diverged(sass, 1)));
    } else if (is_uniform) {
        bool is_by_lane = sass->ir->guard != IR_NONE;

        add_predicate(sass, 1);
        if (is_by_lane)
            make_unanimous(sass, takes_any ? IR_VOTE_ANY : IR_VOTE_ALL);
    }
    ir_branch(sass->ir, block);
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(((const struct ir_edge *)a)->key, ((const struct ir_edge *)b)->key);
}

void switch_on_address(struct sass *sass, ir_value address, const struct ir_edge *edges,
                       size_t count)
{
    struct ir_edge *sorted = ir_new(sass->ir, struct ir_edge, count);
    size_t distinct = 0;

    if (count)
        qsort(memcpy(sorted, edges, count * sizeof *edges), count, sizeof *edges, compare_keys);
    for (size_t i = 0; i < count; i++)
        if (!distinct || sorted[distinct - 1].key != sorted[i].key)
            sorted[distinct++] = sorted[i];
    ir_leave(sass->ir, IR_SWITCH, IR_VALUES(address), sorted, distinct);
}

void sass_indirect_branch(struct sass *sass)
{
    const struct sim_code_section *code = sass->section->code;
    const struct sim_indirect_branch *branch = code->indirect_branches;

    require(sass, code->indirect_branch_count);
    while (branch->offset != sass->offset)
        require(sass, ++branch < code->indirect_branches + code->indirect_branch_count);

    struct ir_edge *edges = ir_new(sass->ir, struct ir_edge, branch->target_count);
    ir_value address = ir_binary(sass->ir, IR_ADD, IR_U64, get_bits(sass, 1, IR_U64),
                                 ir_u64(sass->ir, target_address(sass, 2)));

    for (size_t i = 0; i < branch->target_count; i++) {
        uint64_t target = sim_code_address(sass->section->number, branch->targets[i]);

        edges[i] = (struct ir_edge){jump_target(sass, target), target};
    }
    add_predicate(sass, 0);
    switch_on_address(sass, address, edges, branch->target_count);
}

void sass_exit(struct sass *sass)
{
    add_predicate(sass, 0);
    ir_leave(sass->ir, IR_EXIT, IR_NO_VALUES, NULL, 0);
}

void sass_trap(struct sass *sass)
{
    take(sass, MOD_TRAP);
    ir_emit(sass->ir, IR_FORM(IR_TRAP), IR_NO_VALUES, IR_NO_VALUES);
}

/* ---- Convergence ---- */

void sass_enter_region(struct sass *sass)
{
    add_predicate(sass, 0);
    ir_emit(sass->ir, IR_FORM(IR_SPECIAL, IR_U32, .special = {IR_ACTIVE_LANES}),
            IR_VALUES(result_word(sass, 1, 0)), IR_NO_VALUES);
}

void sass_reconverge(struct sass *sass)
{
    add_predicate(sass, 0);
    ir_emit(sass->ir, IR_FORM(IR_RECONVERGE), IR_NO_VALUES, IR_VALUES(get_word(sass, 1, 0)));
}

/* Entering a region sets its whole register here, so nothing needs clearing. */
void sass_move_barrier(struct sass *sass)
{
    take(sass, MOD_CLEAR);
    put(sass, 0, get_word(sass, 1, 0));
}

void sass_break(struct sass *sass)
{
    add_predicate(sass, 0);
    ir_emit(sass->ir, IR_FORM(IR_BREAK), IR_NO_VALUES, IR_NO_VALUES);
}

void sass_yield(struct sass *sass)
{
    add_predicate(sass, 0);
    ir_emit(sass->ir, IR_FORM(IR_YIELD), IR_NO_VALUES, IR_NO_VALUES);
}

void sass_sleep(struct sass *sass)
{
    add_predicate(sass, 0);
    ir_emit(sass->ir, IR_FORM(IR_SLEEP), IR_NO_VALUES, IR_VALUES(get_word(sass, 1, 0)));
}

void sass_nothing(struct sass *sass)
{
    sass->instruction.modifiers = (struct isa_modifiers){0};
}

/* Every warp has all the registers that it names, so asking for more always succeeds. */
void sass_set_registers(struct sass *sass)
{
    sass_nothing(sass);
    put(sass, 0, ir_truth(sass->ir, true));
}
