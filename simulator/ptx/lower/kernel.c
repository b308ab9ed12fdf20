/* Lowers a kernel and the functions that it calls, an instruction at a time. */
#include "simulator/ptx/lower/lower.h"
#include "simulator/ptx/lower/lowering.h"

#define FRAME_ALIGNMENT 16

static const struct ptx_opcode opcodes[] = {
#define OPCODE(...) {__VA_ARGS__},
#include "simulator/ptx/lower/opcodes.def"
#undef OPCODE
};

/* Origins number the instructions of all the kernel's functions, and the end of each. */
struct origins {
    const struct ptx_module *module;
    const struct ptx_function **functions;
    uint32_t *firsts; /* by function, and one more */
};

/* ---- What cannot be lowered ---- */

static void add_registers(struct operand_list *list, const struct ptx_operand *operand)
{
    for (uint32_t i = 0; ptx_has_elements(operand) && i < operand->count; i++)
        add_registers(list, &operand->elements[i]);
    if (!ptx_has_elements(operand) && operand->reg != PTX_NO_REGISTER &&
        list->count < COUNT_OF(list->items))
        list->items[list->count++] = operand->reg;
}

static bool is_among(const struct ptx_instruction *instruction, const char *names)
{
    return ptx_word_among(instruction->mnemonic->opcode, names);
}

static bool touches_memory(const struct ptx_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_OPERAND_ADDRESS)
            return true;
    /* A warp-group product reads shared memory through descriptors. */
    return is_among(instruction, "tex tld4 suld sust sured cp") ||
           ptx_has(instruction, "mma_async");
}

/* Its first operand is taken for its results, so that slicing may find that nothing needs it. */
static void lower_unsupported(struct lowering *lowering)
{
    const struct ptx_instruction *instruction = lowering->instruction;
    struct operand_list results = {0}, sources = {0};
    bool has_results = instruction->operand_count &&
                       instruction->operands->kind != PTX_OPERAND_ADDRESS &&
                       !is_among(instruction, "sust sured");

    for (unsigned i = 0; i < instruction->operand_count; i++)
        add_registers(i == 0 && has_results ? &results : &sources, &instruction->operands[i]);
    if (is_among(instruction, "bra brx call ret exit trap bar barrier mbarrier") ||
        results.count < (has_results && ptx_has_elements(instruction->operands)
                             ? instruction->operands->count
                             : 0)) {
        ir_emit(lowering->ir, IR_FORM(IR_UNSUPPORTED_CONTROL), IR_NO_VALUES, IR_NO_VALUES);
        return;
    }
    ir_emit(lowering->ir,
            IR_FORM(touches_memory(instruction) ? IR_UNSUPPORTED_ACCESS : IR_UNSUPPORTED,
                    .flags = has_results ? IR_READ_ONLY : 0, .missing = lowering->missing),
            values_of(&results), values_of(&sources));
}

/* ---- Instructions ---- */

static int compare_opcode(const void *name, const void *opcode)
{
    return strcmp(name, ((const struct ptx_opcode *)opcode)->name);
}

static bool try_lowering(struct lowering *lowering)
{
    if (setjmp(lowering->refusal))
        return false;

    const struct ptx_opcode *opcode = lowering->opcode;

    expect(lowering,
           opcode && (!opcode->modifiers || modifiers_among(lowering, opcode->modifiers)));
    opcode->lower(lowering);
    for (unsigned i = 0; i < lowering->late_result_count; i++) {
        const struct late_result *late = &lowering->late_results[i];

        write_operand(lowering, late->operand, late->type, late->value);
    }
    return true;
}

static void lower_instruction(struct lowering *lowering, uint32_t index)
{
    const struct ptx_instruction *instruction = &lowering->function->instructions[index];
    ir_value guard = instruction->guard == PTX_NO_REGISTER ? IR_NONE : instruction->guard;

    ir_begin_source(lowering->ir, lowering->first_origin + index, guard,
                    instruction->guard_negated);

    size_t kept = lowering->ir->function->instructions.count;
    uint32_t block = lowering->ir->block;

    lowering->instruction = instruction;
    lowering->operands = instruction->operands;
    lowering->type = instruction->mnemonic->types[0];
    lowering->opcode = bsearch(instruction->mnemonic->opcode, opcodes, COUNT_OF(opcodes),
                               sizeof *opcodes, compare_opcode);
    lowering->missing = NULL;
    lowering->late_result_count = 0;
    if (try_lowering(lowering)) {
        count_work(lowering->ir->function, kept, &lowering->ir->function->blocks.items[block].work);
        return;
    }
    ir_take_back(lowering->ir, block, kept);
    lowering->ir->guard = guard;
    lower_unsupported(lowering);
}

/* ---- Functions ---- */

static void declare_registers(struct lowering *lowering)
{
    const struct ptx_function *function = lowering->function;
    struct ir_builder *ir = lowering->ir;

    for (uint32_t i = 0; i < function->register_count; i++)
        ir_variable(ir, ir_type_width(function->registers[i].type), IR_NONE);
    lowering->upper_halves = ir_new(ir, ir_value, function->register_count);
    for (uint32_t i = 0; i < function->register_count; i++)
        if (function->registers[i].type == IR_B128)
            lowering->upper_halves[i] = ir_variable(ir, IR_WIDTH_64, IR_NONE);
    lowering->carry = ir_variable(ir, IR_WIDTH_PREDICATE, IR_NONE);
}

/* Each element of a vector register has a place of its own. */
static uint32_t places_of(const struct ptx_variable *variable)
{
    return variable->space == IR_REGISTER ? variable->vector : 1;
}

static struct ir_place place_of(struct lowering *lowering, const struct ptx_variable *variable,
                                uint32_t element)
{
    static const uint32_t lane_bytes[IR_WIDTH_COUNT] = {[IR_WIDTH_32] = 4, [IR_WIDTH_64] = 8};

    if (variable->space != IR_REGISTER)
        return (struct ir_place){IR_IN_FRAME, frame_offset(lowering->function, variable),
                                 variable->size_bytes};

    struct ir_value_info *value = &lowering->ir->function->values.items[variable->offset + element];

    value->is_passed = true;
    return (struct ir_place){IR_IN_VALUE, variable->offset + element, lane_bytes[value->width]};
}

static struct ir_place *list_places(struct lowering *lowering,
                                    const struct ptx_variable *const *variables, uint32_t count,
                                    uint32_t *place_count)
{
    size_t room = 0;

    for (uint32_t i = 0; i < count; i++)
        room += places_of(variables[i]);

    struct ir_place *places = ir_new(lowering->ir, struct ir_place, room);

    for (uint32_t i = 0; i < count; i++)
        for (uint32_t element = 0; element < places_of(variables[i]); element++)
            places[(*place_count)++] = place_of(lowering, variables[i], element);
    return places;
}

static void describe_frame(struct lowering *lowering)
{
    const struct ptx_function *function = lowering->function;
    struct ir_function *lowered = lowering->ir->function;

    lowered->symbol = function->index;
    lowered->local_bytes = ROUND_UP(function->local_bytes, FRAME_ALIGNMENT) +
                           ROUND_UP(function->call_bytes, FRAME_ALIGNMENT);
    lowered->local_alignment = MAX(function->local_alignment, FRAME_ALIGNMENT);
    lowered->parameters = list_places(lowering, function->parameters, function->parameter_count,
                                      &lowered->parameter_count);
    lowered->results =
        list_places(lowering, function->results, function->result_count, &lowered->result_count);
}

static void lower_body(void *context)
{
    struct lowering *lowering = context;
    const struct ptx_function *function = lowering->function;
    struct ir_builder *ir = lowering->ir;
    uint32_t count = function->instruction_count;

    declare_registers(lowering);
    describe_frame(lowering);
    ir_begin_block(ir, ir_new_block(ir));
    lowering->blocks = ir_new(ir, uint32_t, count + 1);
    for (uint32_t i = 0; i <= count; i++)
        if (i == count || function->instructions[i].is_branch_target)
            lowering->blocks[i] = ir_new_block(ir);
    for (uint32_t i = 0; i < count; i++) {
        if (lowering->blocks[i])
            ir_begin_block(ir, lowering->blocks[i]);
        lower_instruction(lowering, i);
    }
    ir_begin_block(ir, lowering->blocks[count]);
    ir->origin = lowering->first_origin + count;
    ir->guard = IR_NONE;
    ir_leave(ir, function->is_kernel ? IR_EXIT : IR_RETURN, IR_NO_VALUES, NULL, 0);
}

/* ---- The kernel ---- */

const struct sim_location *ptx_copy_locations(const struct ptx_module *module,
                                              const struct ptx_location *location,
                                              struct arena *arena)
{
    const struct sim_location *first = NULL, **link = &first;

    for (; location; location = location->inlined_at) {
        const char *file = ptx_file_name(module, location->file);
        struct sim_location *copy =
            file && location->line ? arena_new(arena, struct sim_location, 1) : NULL;

        if (copy) {
            *copy = (struct sim_location){file, location->line};
            *link = copy;
            link = &copy->inlined_at;
        }
    }
    return first;
}

static struct ir_source describe(const struct ir_kernel *kernel, uint32_t origin,
                                 struct arena *arena)
{
    const struct origins *origins = kernel->front_end;
    uint32_t low = 0, high = kernel->function_count;

    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;

        *(origins->firsts[middle] <= origin ? &low : &high) = middle;
    }

    const struct ptx_function *function = origins->functions[low];
    uint32_t index = origin - origins->firsts[low];

    if (index == function->instruction_count)
        return (struct ir_source){"ret", function->name, .ptx_line = function->ptx_line};

    const struct ptx_instruction *instruction = &function->instructions[index];

    return (struct ir_source){instruction->mnemonic->text, function->name,
                              ptx_copy_locations(origins->module, instruction->location, arena),
                              instruction->ptx_line};
}

static bool lower_functions(const struct ptx_module *module, const struct kernel_layout *layout,
                            const uint32_t *variable_numbers, struct ir_kernel *kernel)
{
    size_t count = layout->functions.count;
    struct origins *origins = arena_new(&kernel->arena, struct origins, 1);

    kernel->functions = arena_new(&kernel->arena, struct ir_function, count);
    if (kernel->arena.failed)
        return false;
    *origins = (struct origins){
        module, arena_copy(&kernel->arena, layout->functions.items, count * sizeof(void *)),
        arena_new(&kernel->arena, uint32_t, count + 1)};
    kernel->function_count = count;
    kernel->static_shared_end = layout->reserved_shared_bytes + layout->static_shared_bytes;

    kernel->dynamic_shared_start = layout->dynamic_shared_offset;
    kernel->describe = describe;
    kernel->front_end = origins;
    for (size_t i = 0; i < count && !kernel->arena.failed; i++) {
        struct lowering lowering = {.ir = &lowering.builder,
                                    .layout = layout,
                                    .variable_numbers = variable_numbers,
                                    .function = origins->functions[i],
                                    .first_origin = origins->firsts[i]};

        origins->firsts[i + 1] = origins->firsts[i] + lowering.function->instruction_count + 1;
        if (!ir_build(lowering.ir, kernel, &kernel->functions[i], lower_body, &lowering))
            return false;
    }
    return !kernel->arena.failed;
}

bool ptx_lower(const struct ptx_module *module, const struct ptx_function *function,
               const uint32_t *variable_numbers, struct ir_kernel *kernel, struct error *err)
{
    struct kernel_layout layout;
    bool is_lowered =
        layout_kernel(module, function, &layout, err) &&
        (lower_functions(module, &layout, variable_numbers, kernel) || error_no_memory(err));

    layout_free(&layout);
    return is_lowered;
}
