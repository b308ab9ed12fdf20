/*
 * Lowers a kernel and its callees into one function, since they share one register file. Each
 * instruction is decoded, lowered, and refused if any of its modifiers was not understood.
 */
#include "simulator/sass/lower.h"
#include "simulator/sass/lowering.h"

#define STACK_ALIGNMENT 16
#define MAX_INSTRUCTIONS (1U << 22)

static sass_lowering *const lowerings[ISA_OPCODE_COUNT] = {
#define OPCODE(opcode, lowering) [OP_##opcode] = (lowering),
#include "simulator/sass/opcodes.def"
#undef OPCODE
};

static const uint8_t *code_at(const struct section *section, uint32_t index)
{
    return section->code->code.bytes + (size_t)index * ISA_INSTRUCTION_BYTES;
}

/* ---- Instructions ---- */

static bool try_lowering(struct sass *sass)
{
    if (setjmp(sass->refusal))
        return false;
    require(sass, lowerings[sass->instruction.opcode]);
    add_predicate(sass, ISA_GUARD);
    lowerings[sass->instruction.opcode](sass);
    return true;
}

static bool only_computes(const struct ir_function *function, size_t first)
{
    for (size_t i = first; i < function->instructions.count; i++)
        if (ir_opcodes[function->instructions.items[i].opcode].kind > IR_READS_WARP)
            return false;
    return true;
}

static void lower_instruction(struct sass *sass, uint32_t index)
{
    struct ir_builder *ir = sass->ir;
    struct isa_instruction *instruction = &sass->instruction;

    sass->offset = index * ISA_INSTRUCTION_BYTES;
    sass->written_count = 0;
    ir_begin_source(ir, sass->section->first_origin + index, IR_NONE, false);
    if (!isa_decode(sass->code->arch, code_at(sass->section, index), instruction) &&
        !isa_is_outlined(instruction->opcode)) {
        ir_emit(ir, IR_FORM(IR_UNSUPPORTED_CONTROL), IR_NO_VALUES, IR_NO_VALUES);
        return;
    }
    if (instruction->guard.number == ISA_TRUE && instruction->guard.complement)
        return;
    sass_count_work(instruction, sass->code->arch, &ir->function->blocks.items[ir->block].work);

    size_t kept = ir->function->instructions.count;
    uint32_t block = ir->block;
    bool is_lowered = try_lowering(sass);

    isa_drop_hints(instruction);
    if (is_lowered && isa_first_modifier(instruction) == MOD_NONE)
        return;

    /* Where only its results are wrong, slicing may find that nothing needs them. */
    bool is_harmless = is_lowered && only_computes(ir->function, kept);

    ir_take_back(ir, block, kept);
    ir->guard = IR_NONE;
    sass->stretch++;
    ir_emit(ir, IR_FORM(is_harmless ? IR_UNSUPPORTED : IR_UNSUPPORTED_CONTROL),
            (struct ir_values){sass->written, is_harmless ? sass->written_count : 0}, IR_NO_VALUES);
}

static void lower_section(struct sass *sass, struct section *section)
{
    sass->section = section;
    sass->subroutine = section->subroutines;
    for (uint32_t index = 0; index < section->instruction_count; index++) {
        if (section->blocks[index]) {
            ir_begin_block(sass->ir, section->blocks[index]);
            sass->stretch++;
            sass->members = IR_NONE;
            sass->subroutine = subroutine_at(
                sass->sections, sim_code_address(section->number, index * ISA_INSTRUCTION_BYTES));
        }
        lower_instruction(sass, index);
    }
    /* Compilers end a section with a loop that is never reached. Damaged code may run past it. */
    ir_begin_block(sass->ir, ir_new_block(sass->ir));
    sass->ir->guard = IR_NONE;
    ir_emit(sass->ir, IR_FORM(IR_TRAP), IR_NO_VALUES, IR_NO_VALUES);
    ir_leave(sass->ir, IR_EXIT, IR_NO_VALUES, NULL, 0);
}

static void lower_sections(void *context)
{
    struct sass *sass = context;
    struct ir_builder *ir = sass->ir;

    ir->function->local_bytes = ROUND_UP(sass->kernel->info.local_bytes, STACK_ALIGNMENT);
    ir->function->local_alignment = STACK_ALIGNMENT;
    sass->destination = ir_variable(ir, IR_WIDTH_64, IR_NONE);
    ir_begin_block(ir, ir_new_block(ir));
    find_blocks(sass);
    for (uint32_t i = 0; i < sass->sections->count; i++)
        lower_section(sass, &sass->sections->items[i]);
    finish_calls(sass);
}

/* ---- Origins number the instructions of all the sections ---- */

/* As "LDS.128": the instruction's text without its guard and operands. */
static const char *mnemonic_of(unsigned arch, const uint8_t *code, struct arena *arena)
{
    char text[ISA_TEXT_BYTES];

    if (!isa_print(arch, code, 0, text))
        return isa_opcode_name(isa_peek(arch, code));

    const char *start = text[0] == '@' ? strchr(text, ' ') + 1 : text;

    return arena_strndup(arena, start, strcspn(start, " ")) ?: "";
}

static int compare_origin(const void *origin, const void *each)
{
    const struct section *section = each;
    uint32_t wanted = *(const uint32_t *)origin;

    return wanted - section->first_origin < section->instruction_count
               ? 0
               : COMPARE(wanted, section->first_origin);
}

static struct ir_source describe(const struct ir_kernel *kernel, uint32_t origin,
                                 struct arena *arena)
{
    const struct sections *sections = kernel->front_end;
    const struct section *section =
        bsearch(&origin, sections->items, sections->count, sizeof *section, compare_origin);
    uint32_t index = origin - section->first_origin, offset = index * ISA_INSTRUCTION_BYTES;

    return (struct ir_source){mnemonic_of(sections->code->arch, code_at(section, index), arena),
                              section_subroutine(section, offset)->name,
                              sections->code->locate(sections->code, section->number, offset),
                              .offset = offset};
}

/* ---- Sections ---- */

/* The first starts at offset 0, with or without a symbol. */
static bool list_subroutines(struct section *section, const char *kernel_name, struct arena *arena)
{
    const struct sim_code_section *code = section->code;

    section->subroutines = arena_new(arena, struct subroutine, code->function_count + 1);
    if (!section->subroutines)
        return false;
    section->subroutines[section->subroutine_count++].name = kernel_name;
    for (size_t i = 0; i < code->function_count; i++) {
        const struct sim_code_function *function = &code->functions[i];

        if (function->offset == 0)
            section->subroutines->name = function->name;
        else if (function->offset > section->subroutines[section->subroutine_count - 1].offset &&
                 function->offset % ISA_INSTRUCTION_BYTES == 0 &&
                 function->offset < code->code.size)
            section->subroutines[section->subroutine_count++] =
                (struct subroutine){function->offset, function->name};
    }
    return true;
}

static bool add_section(struct sections *sections, uint32_t number, const char *kernel_name,
                        struct arena *arena, struct error *err)
{
    const struct sim_code_section *code = sections->code->section(sections->code, number, err);
    struct section *section = &sections->items[sections->count];
    uint32_t first_origin =
        sections->count ? section[-1].first_origin + section[-1].instruction_count : 0;

    if (!code)
        return false;

    size_t count = code->code.size / ISA_INSTRUCTION_BYTES;
    struct map_entry *entry = map_insert(&sections->by_number, &number, sizeof number);

    if (!count)
        return error_set(err, "its machine code is empty");
    if (count > MAX_INSTRUCTIONS - first_origin)
        return error_set(err, "it has more than %u instructions", MAX_INSTRUCTIONS);
    *section = (struct section){number, code, first_origin, count};
    if (!entry || !list_subroutines(section, kernel_name, arena))
        return error_no_memory(err);
    entry->pointer = section;
    sections->count++;
    return true;
}

static bool list_sections(struct sections *sections, const struct sim_code_kernel *kernel,
                          struct arena *arena, struct error *err)
{
    const struct sim_code_section *own =
        sections->code->section(sections->code, kernel->section, err);

    if (!own)
        return false;
    sections->items = arena_new(arena, struct section, 1 + own->callee_count);
    if (!sections->items)
        return error_no_memory(err);
    for (size_t i = 0; i <= own->callee_count; i++)
        if (!add_section(sections, i ? own->callees[i - 1] : kernel->section, kernel->info.name,
                         arena, err))
            return false;
    return true;
}

static void release(struct sass *sass)
{
    for (uint32_t i = 0; i < sass->sections->count; i++) {
        struct section *section = &sass->sections->items[i];

        for (uint32_t k = 0; k < section->subroutine_count; k++)
            array_free(&section->subroutines[k].return_sites);
        free(section->blocks);
    }
    array_free(&sass->indirect_sites);
    array_free(&sass->entries);
    map_free(&sass->sections->by_number);
}

bool sass_lower(const struct sim_machine_code *code, const struct sim_code_kernel *kernel,
                struct ir_kernel *lowered, struct error *err)
{
    struct sass sass = {.ir = &sass.builder,
                        .code = code,
                        .kernel = kernel,
                        .sections = arena_new(&lowered->arena, struct sections, 1),
                        .in_clusters = lowered->in_clusters,
                        .operands = sass.instruction.operands};

    lowered->functions = arena_new(&lowered->arena, struct ir_function, 1);
    if (lowered->arena.failed)
        return error_no_memory(err);
    if (kernel->info.local_bytes > MAX_LOCAL_BYTES)
        return error_set(err, "it asks for more local memory than any GPU has");
    lowered->function_count = 1;
    lowered->static_shared_end = lowered->dynamic_shared_start =
        kernel->shared_start + kernel->info.shared_bytes;
    lowered->is_machine_code = true;
    lowered->describe = describe;
    lowered->front_end = sass.sections;
    sass.sections->code = code;

    bool is_lowered = list_sections(sass.sections, kernel, &lowered->arena, err) &&
                      (ir_build(sass.ir, lowered, lowered->functions, lower_sections, &sass) ||
                       error_no_memory(err));

    release(&sass);
    return is_lowered;
}
