#include "simulator/ptx/layout.h"

#include "base/text.h"
#include "simulator/ir/addresses.h"

#define DYNAMIC_SHARED_ALIGNMENT 16
#define MAX_STATIC_SHARED_BYTES (16 * MIB)

struct search {
    const struct ptx_module *module;
    struct kernel_layout *layout;
    ARRAY(const struct ptx_variable *) shared;
    bool calls_through_pointers, out_of_memory;
};

static struct map_entry *find_index(const struct map *map, uint32_t index)
{
    return map_find(map, &index, sizeof index);
}

/* Returns whether the index is new. */
static bool add_index(struct search *search, struct map *map, uint32_t index, uint32_t number)
{
    if (find_index(map, index))
        return false;

    struct map_entry *entry = map_insert(map, &index, sizeof index);

    if (entry)
        entry->number = number;
    search->out_of_memory |= !entry;
    return entry;
}

static void reach(struct search *search, const struct ptx_function *function)
{
    struct kernel_layout *layout = search->layout;

    if (function->is_defined &&
        add_index(search, &layout->positions, function->index, layout->functions.count))
        search->out_of_memory |= !array_push(&layout->functions, function);
}

static void follow_call(struct search *search, const struct ptx_operand *callee)
{
    const struct ptx_module *module = search->module;

    if (callee->kind == PTX_OPERAND_FUNCTION) {
        reach(search, callee->function);
    } else if (!search->calls_through_pointers) {
        search->calls_through_pointers = true;
        for (uint32_t i = 0; i < module->function_count; i++)
            if (module->functions[i]->address_taken && !module->functions[i]->is_kernel)
                reach(search, module->functions[i]);
    }
}

static void note_shared_variables(struct search *search, const struct ptx_operand *operand)
{
    bool may_name = operand->kind == PTX_OPERAND_VARIABLE || operand->kind == PTX_OPERAND_ADDRESS;

    for (uint32_t i = 0; ptx_has_elements(operand) && i < operand->count; i++)
        note_shared_variables(search, &operand->elements[i]);
    if (operand->kind == PTX_OPERAND_SPECIAL && string_starts(operand->name, "%reserved_smem_"))
        search->layout->reserved_shared_bytes = RESERVED_SHARED_BYTES;
    if (may_name && operand->variable && operand->variable->space == IR_SHARED &&
        add_index(search, &search->layout->shared_offsets, operand->variable->index, 0))
        search->out_of_memory |= !array_push(&search->shared, operand->variable);
}

static void visit(struct search *search, const struct ptx_function *function)
{
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const struct ptx_instruction *instruction = &function->instructions[i];

        if (ptx_is(instruction, "call"))
            follow_call(search, &instruction->operands[1]);
        for (unsigned k = 0; k < instruction->operand_count; k++)
            note_shared_variables(search, &instruction->operands[k]);
    }
}

static int compare_declarations(const void *a, const void *b)
{
    return COMPARE((*(const struct ptx_variable *const *)a)->index,
                   (*(const struct ptx_variable *const *)b)->index);
}

/* In order of declaration, each at its alignment, as ptxas does; dynamic memory comes last. */
static bool place_shared(struct search *search, struct error *err)
{
    struct kernel_layout *layout = search->layout;
    uint64_t used = layout->reserved_shared_bytes, dynamic_alignment = DYNAMIC_SHARED_ALIGNMENT;

    array_sort(&search->shared, compare_declarations);
    array_each (each, &search->shared) {
        const struct ptx_variable *variable = *each;

        if (!variable->size_bytes) {
            dynamic_alignment = MAX(dynamic_alignment, variable->alignment);
            continue;
        }
        used = ROUND_UP(used, variable->alignment);
        find_index(&layout->shared_offsets, variable->index)->number = used;
        used += variable->size_bytes;
        if (used > MAX_STATIC_SHARED_BYTES)
            return error_set(err, "%s declares more than %llu MiB of shared memory",
                             layout->functions.items[0]->name, MAX_STATIC_SHARED_BYTES / MIB);
    }
    layout->static_shared_bytes = used - layout->reserved_shared_bytes;
    layout->dynamic_shared_offset = ROUND_UP(used, dynamic_alignment);
    return true;
}

bool layout_kernel(const struct ptx_module *module, const struct ptx_function *kernel,
                   struct kernel_layout *layout, struct error *err)
{
    struct search search = {module, layout};

    *layout = (struct kernel_layout){0};
    if (!kernel->is_defined)
        return error_set(err, "%s is declared but not defined", kernel->name);
    reach(&search, kernel);
    for (size_t i = 0; i < layout->functions.count; i++)
        visit(&search, layout->functions.items[i]);

    bool is_placed = search.out_of_memory ? error_no_memory(err) : place_shared(&search, err);

    array_free(&search.shared);
    return is_placed;
}

void layout_free(struct kernel_layout *layout)
{
    array_free(&layout->functions);
    map_free(&layout->positions);
    map_free(&layout->shared_offsets);
}

uint32_t layout_position(const struct kernel_layout *layout, const struct ptx_function *function)
{
    const struct map_entry *entry = find_index(&layout->positions, function->index);

    return entry ? entry->number : UINT32_MAX;
}

uint32_t layout_shared_offset(const struct kernel_layout *layout,
                              const struct ptx_variable *variable)
{
    return variable->size_bytes ? find_index(&layout->shared_offsets, variable->index)->number
                                : layout->dynamic_shared_offset;
}
