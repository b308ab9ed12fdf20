/* Why a kernel has a stack, where its registers and bounds do not say. */
#include <stdio.h>

#include "analysis/binary/cubin/internal.h"
#include "analysis/binary/cubin/sass.h"

static bool decode_at(const struct cubin *cubin, const struct code_unit *unit, size_t index,
                      struct isa_instruction *instruction)
{
    return isa_decode(cubin->arch.number, sass_at(unit->text->content, index).bytes, instruction);
}

static bool is_opcode(const struct cubin *cubin, const struct code_unit *unit, size_t index,
                      enum isa_opcode opcode)
{
    return isa_peek(cubin->arch.number, sass_at(unit->text->content, index).bytes) == opcode;
}

static void set_if_any(struct figure *figure, uint64_t value)
{
    if (value)
        *figure = figure_exact((double)value, SOURCE_COMPILED);
}

/* ---- setmaxnreg ---- */

#define FIRST_ARCH_WITH_SETMAXNREG 90

struct spread_of_caps {
    uint16_t *caps; /* by instruction; 0 where no setmaxnreg reaches */
    ARRAY(size_t) pending;
    size_t count;
};

static bool reach(struct spread_of_caps *spread, uint64_t index, uint16_t cap)
{
    if (index >= spread->count || spread->caps[index])
        return true;
    spread->caps[index] = cap;
    return array_push(&spread->pending, index);
}

/* Each setmaxnreg holds along the flow of control, up to the next. */
static bool spread_caps(const struct cubin *cubin, const struct code_unit *unit,
                        struct spread_of_caps *spread)
{
    struct isa_instruction instruction;
    bool fits = true;

    for (size_t i = 0; fits && i < spread->count; i++)
        if (is_opcode(cubin, unit, i, OP_USETMAXREG) && decode_at(cubin, unit, i, &instruction))
            fits = reach(spread, i, instruction.operands[1].value);
    while (fits && spread->pending.count) {
        size_t index = spread->pending.items[--spread->pending.count];
        struct sass_flow flow = sass_flow(sass_at(unit->text->content, index), cubin->arch.number);

        fits = (!flow.falls_through || reach(spread, index + 1, spread->caps[index])) &&
               (!flow.jumps || reach(spread, index + 1 + flow.distance, spread->caps[index]));
    }
    return fits;
}

/* The cap under which the most bytes spill. */
static bool find_warp_cap(const struct cubin *cubin, const struct code_unit *unit, uint32_t *cap)
{
    struct spread_of_caps spread = {.count = sass_count(unit->text->content)};
    uint32_t spilled[ARCH_MAX_THREAD_REGISTERS + 2] = {0};

    spread.caps = calloc(spread.count + 1, sizeof *spread.caps);

    bool fits = spread.caps && spread_caps(cubin, unit, &spread);

    for (size_t i = 0; fits && i < cubin->accesses.count; i++) {
        const struct local_access *access = &cubin->accesses.items[i];
        uint32_t own = MIN(spread.caps[access->instruction], COUNT_OF(spilled) - 1);

        if (access->role != ROLE_ARRAY && (spilled[own] += access->width_bytes) > spilled[*cap])
            *cap = own;
    }
    free(spread.caps);
    array_free(&spread.pending);
    return fits;
}

/* ---- -maxrregcount on a function that was compiled by itself ---- */

/* The cubin notes the options of each run of ptxas that went into it. */
static bool was_compiled_with_cap(const struct cubin *cubin, uint32_t registers)
{
    const struct elf_section *note = elf_file_find(&cubin->elf, ".note.nv.tkinfo");
    char option[32];
    int length = snprintf(option, sizeof option, "-maxrregcount %u ", registers);

    return note && note->content.size &&
           memmem(note->content.data, note->content.size, option, length);
}

static uint32_t find_callee_cap(const struct cubin *cubin)
{
    uint64_t most_spilled = 0;
    uint32_t registers = 0;

    for (size_t i = 1; i < cubin->reached.count; i++) {
        const struct code_unit *unit = &cubin->units.items[cubin->reached.items[i]];
        const uint64_t *spilled = unit->callees.bytes[ROLE_SPILL];

        if (unit->function_count && spilled[0] + spilled[1] > most_spilled) {
            most_spilled = spilled[0] + spilled[1];
            registers = cubin->functions.items[unit->first_function].registers;
        }
    }
    return registers && was_compiled_with_cap(cubin, registers) ? registers : 0;
}

/* ---- A parameter that is copied to the stack ---- */

/* Anything smaller is a scalar, which may well be put in an array of the user's. */
#define LEAST_STRUCTURE_BYTES 12
#define REGISTER_BYTES 4

struct parameter_copies {
    const struct kernel_parameter *parameters;
    size_t count;
    uint32_t start; /* in bank 0 */
    /* The parameter that each register holds a part of; NULL for none. */
    const struct kernel_parameter *in_register[ISA_ZERO + 1], *in_uniform[ISA_ZERO + 1];
    uint32_t *stored_bytes; /* by parameter */
};

static const struct kernel_parameter *parameter_in(const struct parameter_copies *copies,
                                                   const struct isa_operand *operand)
{
    if (operand->kind == ISA_REGISTER)
        return copies->in_register[operand->number];
    if (operand->kind == ISA_UNIFORM_REGISTER)
        return copies->in_uniform[operand->number];
    for (size_t i = 0; operand->kind == ISA_CONSTANT && !operand->bank && i < copies->count; i++)
        if ((uint64_t)operand->value - copies->start - copies->parameters[i].offset <
            copies->parameters[i].size)
            return &copies->parameters[i];
    return NULL;
}

/* NULL unless the instruction only moves a value, which ptxas also does as RZ * RZ + c. */
static const struct isa_operand *moved_operand(const struct isa_instruction *instruction)
{
    const struct isa_operand *operands = instruction->operands;

    if (instruction->opcode == OP_MOV || instruction->opcode == OP_LDC)
        return &operands[1];
    if (instruction->opcode == OP_IMAD && operands[2].kind == ISA_REGISTER &&
        operands[2].number == ISA_ZERO)
        return &operands[4];
    return NULL;
}

static void follow_instruction(struct parameter_copies *copies,
                               const struct isa_instruction *instruction)
{
    const struct isa_operand *target = &instruction->operands[0];
    const struct isa_operand *source = moved_operand(instruction);
    const struct kernel_parameter *parameter = source ? parameter_in(copies, source) : NULL;
    unsigned words = instruction->type == MOD_B64 ? 2 : 1;

    if (instruction->opcode == OP_STL &&
        (parameter = parameter_in(copies, &instruction->operands[1])))
        copies->stored_bytes[parameter - copies->parameters] += instruction->width_bytes;
    if (target->kind != ISA_REGISTER && target->kind != ISA_UNIFORM_REGISTER)
        return;
    words = MAX(words, instruction->width_bytes / REGISTER_BYTES);
    for (unsigned i = target->number; i < MIN(target->number + words, ISA_ZERO); i++)
        (target->kind == ISA_REGISTER ? copies->in_register : copies->in_uniform)[i] = parameter;
}

/* The copy is made before anything else, so it is enough to read the code in order. */
static bool find_parameter_copies(const struct cubin *cubin, size_t kernel, struct arena *arena,
                                  uint32_t *bytes)
{
    const struct code_unit *unit = &cubin->units.items[cubin_kernel(cubin, kernel)->unit];
    struct parameter_copies copies = {.start = cubin_kernel_start(cubin, kernel).parameter_start};
    struct kernel_parameter *parameters;
    struct isa_instruction instruction;
    size_t end = 0;
    bool has_structure = false;

    if (!cubin_kernel_parameters(cubin, kernel, arena, &parameters, &copies.count, NULL))
        return !arena->failed;
    for (size_t i = 0; i < copies.count; i++)
        has_structure |= parameters[i].size >= LEAST_STRUCTURE_BYTES;
    array_each (access, &cubin->accesses)
        if (has_structure && access->role != ROLE_SPILL && access->is_store && !access->in_callee)
            end = access->instruction + 1;
    copies.parameters = parameters;
    copies.stored_bytes = arena_new(arena, uint32_t, copies.count + 1);
    if (!copies.stored_bytes)
        return false;
    for (size_t i = 0, next = 0; i < end; i++) {
        bool spills = false;

        for (; next < cubin->accesses.count && cubin->accesses.items[next].instruction == i; next++)
            spills = cubin->accesses.items[next].role == ROLE_SPILL &&
                     cubin->accesses.items[next].is_store;
        if (!spills && decode_at(cubin, unit, i, &instruction))
            follow_instruction(&copies, &instruction);
    }
    for (size_t i = 0; i < copies.count; i++)
        if (parameters[i].size >= LEAST_STRUCTURE_BYTES &&
            2 * copies.stored_bytes[i] > parameters[i].size)
            *bytes += parameters[i].size;
    return true;
}

/*
 * ---- The slow path of sin, cos and tan, which multiplies by the digits of 2/pi in an array ----
 */

/* The float from which sinf takes it, and the name of the function that sin calls for it. */
#define LARGE_FLOAT_ANGLE 0x47ce4780 /* 105615 */
#define DOUBLE_SLOW_PATH "__internal_trig_reduction_slowpath"
#define FLOAT_ARRAY_BYTES 32
#define DOUBLE_ARRAY_BYTES 40

static bool reduces_floats(const struct cubin *cubin, const struct code_unit *unit)
{
    /* Later chips keep the array in registers. */
    enum { FIRST_ARCH_WITHOUT_ARRAY = 100 };
    struct isa_instruction instruction;

    for (size_t i = 0;
         cubin->arch.number < FIRST_ARCH_WITHOUT_ARRAY && i < sass_count(unit->text->content); i++)
        if (is_opcode(cubin, unit, i, OP_FSETP) && decode_at(cubin, unit, i, &instruction) &&
            instruction.operands[3].kind == ISA_IMMEDIATE &&
            (uint32_t)instruction.operands[3].value == LARGE_FLOAT_ANGLE)
            return true;
    return false;
}

static bool reduces_doubles(const struct cubin *cubin)
{
    array_each (index, &cubin->reached) {
        const struct code_unit *unit = &cubin->units.items[*index];

        for (uint32_t i = 0; i < unit->function_count; i++)
            if (strstr(cubin->functions.items[unit->first_function + i].name, DOUBLE_SLOW_PATH))
                return true;
    }
    return false;
}

bool cubin_explain_stack(struct cubin *cubin, size_t kernel, struct figures *figures)
{
    struct figure *of = figures->of;
    struct code_unit *unit = &cubin->units.items[cubin_kernel(cubin, kernel)->unit];
    uint32_t array_bytes = of[METRIC_LOCAL_ARRAY_BYTES].value, warp_cap = 0, copied = 0;
    struct arena scratch = {0};

    if (of[METRIC_STACK_BYTES].value == 0 || cubin->arch.number < ISA_FIRST_ARCH ||
        cubin->arch.number > ISA_LAST_ARCH)
        return true;

    bool may_set_caps = cubin->arch.number >= FIRST_ARCH_WITH_SETMAXNREG && cubin->arch.suffix &&
                        of[METRIC_SPILL_STORE_BYTES].value > 0;
    bool fits = (!may_set_caps && !array_bytes) ||
                (unit_list_accesses(cubin, unit) &&
                 (!may_set_caps || find_warp_cap(cubin, unit, &warp_cap)) &&
                 (!array_bytes || find_parameter_copies(cubin, kernel, &scratch, &copied)));
    uint32_t trig = (array_bytes && reduces_floats(cubin, unit) ? FLOAT_ARRAY_BYTES : 0) +
                    (reduces_doubles(cubin) ? DOUBLE_ARRAY_BYTES : 0);

    set_if_any(&of[METRIC_SETMAXNREG_CAP], warp_cap);
    set_if_any(&of[METRIC_CALLEE_REGISTER_CAP], find_callee_cap(cubin));
    set_if_any(&of[METRIC_PARAMETER_COPY_BYTES], MIN(copied, array_bytes));
    set_if_any(&of[METRIC_TRIG_STACK_BYTES], MIN(trig, of[METRIC_STACK_BYTES].value));
    arena_free(&scratch);
    return fits;
}
