/* All that the compiler says about one section of code. */
#include "analysis/binary/cubin/attributes.h"
#include "analysis/binary/cubin/internal.h"

#define INSTRUCTION_BYTES 16

size_t cubin_unit_count(const struct cubin *cubin)
{
    return cubin->units.count;
}

/* A callee's copy is named $KERNEL$CALLEE. */
static const char *own_name(const struct function *function)
{
    const char *end_of_kernel = function->name[0] == '$' ? strchr(function->name + 1, '$') : NULL;

    return end_of_kernel ? end_of_kernel + 1 : function->name;
}

static void list_functions(const struct cubin *cubin, const struct code_unit *unit,
                           struct arena *arena, struct cubin_unit *into)
{
    into->functions = arena_new(arena, struct unit_function, unit->function_count + 1);
    for (uint32_t i = 0; into->functions && i < unit->function_count; i++) {
        const struct function *function = &cubin->functions.items[unit->first_function + i];

        into->functions[into->function_count++] =
            (struct unit_function){own_name(function), function->offset};
    }
}

static void list_jump_tables(const struct code_unit *unit, struct arena *arena,
                             struct cubin_unit *into)
{
    ARRAY(struct jump_table) tables = {0};
    struct attribute attribute;
    struct bytes targets;
    uint32_t offset;

    for (struct bytes rest = unit->attributes; attribute_next(&rest, &attribute);)
        while (attribute.id == ATTRIBUTE_BRANCH_TARGETS &&
               attribute_next_jump_table(&attribute.payload, &offset, &targets)) {
            struct jump_table table = {
                offset, {arena_copy(arena, targets.data, targets.size), targets.size / 4}};

            arena->failed |= !array_push(&tables, table);
        }
    if (tables.count)
        into->jump_tables = arena_copy(arena, tables.items, tables.count * sizeof *tables.items);
    into->jump_table_count = tables.count;
    array_free(&tables);
}

static void list_spills(const struct cubin *cubin, struct arena *arena, struct offset_list *spills)
{
    spills->items = arena_new(arena, uint32_t, cubin->accesses.count + 1);
    array_each (access, &cubin->accesses)
        if (spills->items && access->role != ROLE_ARRAY && access->role != ROLE_UNKNOWN)
            spills->items[spills->count++] = access->instruction * INSTRUCTION_BYTES;
}

bool cubin_read_unit(struct cubin *cubin, uint32_t index, struct arena *arena,
                     struct cubin_unit *into)
{
    struct code_unit *unit = &cubin->units.items[index];

    *into = (struct cubin_unit){unit->text - cubin->elf.sections, unit->bank2_section};
    if (!unit_list_accesses(cubin, unit) || !cubin_reach(cubin, index))
        return false;
    list_functions(cubin, unit, arena, into);
    list_jump_tables(unit, arena, into);
    list_spills(cubin, arena, &into->spills);

    /* The first that is reached is the unit itself. */
    uint32_t *reached =
        arena_copy(arena, cubin->reached.items, cubin->reached.count * sizeof *reached);

    if (reached)
        into->callees = (struct offset_list){reached + 1, cubin->reached.count - 1};
    return !arena->failed;
}
