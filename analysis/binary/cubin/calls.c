/* The call graph, between code sections. */
#include "analysis/binary/cubin/internal.h"

/* .nv.callgraph is a list of pairs, and a pair (0, marker) says what those after it mean. */
enum list_marker {
    LIST_CALLS = -1,         /* caller, callee */
    LIST_ADDRESS_TAKEN = -2, /* function, signature */
    LIST_INDIRECT_CALLS = -3 /* caller, signature */
};

/* Past this many edges, a cubin is refused as too large for memory. */
#define CALL_LIMIT (16U << 20)

struct pair {
    int32_t first, second;
};

static struct pair pair_at(struct bytes list, size_t index)
{
    struct pair pair;

    memcpy(&pair, list.data + index * sizeof pair, sizeof pair);
    return pair;
}

static size_t pair_count(struct bytes list)
{
    return list.size / sizeof(struct pair);
}

static struct bytes find_list(struct bytes graph, enum list_marker marker)
{
    size_t start = 0;

    while (start < pair_count(graph) &&
           (pair_at(graph, start).first != 0 || pair_at(graph, start).second != marker))
        start++;

    size_t end = ++start;

    while (end < pair_count(graph) && pair_at(graph, end).first != 0)
        end++;
    return bytes_part(graph, start * sizeof(struct pair), (end - start) * sizeof(struct pair));
}

static bool add_call(struct cubin *cubin, uint32_t caller, uint32_t callee)
{
    struct call call;
    uint64_t offset;

    if (!cubin_symbol_place(cubin, caller, &call.from, &offset))
        return true;
    if (!cubin_symbol_place(cubin, callee, &call.to, &offset)) {
        cubin->units.items[call.from].calls_outside = true;
        return true;
    }
    return call.from == call.to || array_push(&cubin->calls, call);
}

/* A call through a pointer may reach any function of its signature whose address is taken. */
static bool add_indirect_calls(struct cubin *cubin, struct bytes graph)
{
    struct bytes callers = find_list(graph, LIST_INDIRECT_CALLS);
    struct bytes targets = find_list(graph, LIST_ADDRESS_TAKEN);

    for (size_t i = 0; i < pair_count(callers); i++) {
        struct pair caller = pair_at(callers, i);
        uint32_t unit;
        uint64_t offset;

        if (!cubin_symbol_place(cubin, (uint32_t)caller.first, &unit, &offset))
            continue;
        if (cubin->elf.header.e_type == ET_REL)
            cubin->units.items[unit].calls_outside = true;
        for (size_t j = 0; j < pair_count(targets); j++) {
            struct pair target = pair_at(targets, j);

            if (target.second == caller.second && !add_call(cubin, caller.first, target.first))
                return false;
        }
        if (cubin->calls.count > CALL_LIMIT)
            return false;
    }
    return true;
}

static int compare_calls(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;

    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

bool cubin_read_calls(struct cubin *cubin)
{
    const struct elf_section *section = elf_file_find(&cubin->elf, ".nv.callgraph");

    if (!section)
        return true;

    struct bytes direct = find_list(section->content, LIST_CALLS);

    for (size_t i = 0; i < pair_count(direct); i++)
        if (!add_call(cubin, pair_at(direct, i).first, pair_at(direct, i).second))
            return false;
    if (!add_indirect_calls(cubin, section->content))
        return false;
    array_sort(&cubin->calls, compare_calls);
    for (size_t i = 0; i < cubin->calls.count; i++) {
        struct code_unit *unit = &cubin->units.items[cubin->calls.items[i].from];

        if (unit->call_count++ == 0)
            unit->first_call = i;
    }
    return true;
}

bool cubin_has_function_pointers(const struct cubin *cubin)
{
    const struct elf_section *section = elf_file_find(&cubin->elf, ".nv.callgraph");

    return section && pair_count(find_list(section->content, LIST_ADDRESS_TAKEN)) > 0;
}

static bool visit(struct cubin *cubin, uint32_t unit)
{
    if (cubin->units.items[unit].visit == cubin->visit)
        return true;
    cubin->units.items[unit].visit = cubin->visit;
    return array_push(&cubin->reached, unit);
}

bool cubin_reach(struct cubin *cubin, uint32_t unit)
{
    cubin->reached.count = 0;
    cubin->visit++;
    if (!visit(cubin, unit))
        return false;
    for (size_t next = 0; next < cubin->reached.count; next++) {
        const struct code_unit *caller = &cubin->units.items[cubin->reached.items[next]];

        for (uint32_t i = 0; i < caller->call_count; i++)
            if (!visit(cubin, cubin->calls.items[caller->first_call + i].to))
                return false;
    }
    return true;
}
