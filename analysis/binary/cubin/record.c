/* A kernel's whole record: its figures, its identity, and where in the source it spills. */
#include "analysis/binary/cubin/internal.h"
#include "analysis/binary/cubin/sass.h"
#include "analysis/binary/names.h"
#include "base/hash.h"

#define INLINING_DEPTH_LIMIT 64
/* Through a table of functions, each of NCCL's kernels reaches a hundred megabytes of code. */
#define CALLEE_CODE_LIMIT_BYTES (2 * MIB)

struct site_list {
    ARRAY(struct site_record) sites;
    struct map index_of_key; /* holds an index plus 1 */
    struct text key;
    struct arena *arena;
    uint64_t loop_spill_bytes, loop_unknown_bytes;
    enum cause unknown_cause;
    bool is_partial;
};

static bool is_spill(const struct local_access *access)
{
    return access->role == ROLE_SPILL || access->role == ROLE_SAVED_REGISTER;
}

/* Unmarked accesses count as spills, and are shown as such where nothing points to an array. */
static enum site_kind site_kind_of(const struct code_unit *unit, const struct local_access *access)
{
    if (is_spill(access) || (access->role == ROLE_UNKNOWN && !unit->indexes_local_memory))
        return access->is_store ? SITE_SPILL_STORE : SITE_SPILL_LOAD;
    return access->is_store ? SITE_LOCAL_STORE : SITE_LOCAL_LOAD;
}

/* Adds a line of "FILE:LINE" for each caller, innermost first. */
static void add_callers(struct text *text, const struct line_row *row)
{
    for (int depth = 0; depth < INLINING_DEPTH_LIMIT && (row = line_row_caller(row)); depth++)
        text_printf(text, "%s%s:%u", depth ? "\n" : "", row->file ? row->file : "?", row->line);
}

/* Accesses share a site when their kind, line, callers and being in a loop all agree. */
static struct site_record *find_site(struct site_list *list, struct site_record site,
                                     const struct line_row *row)
{
    const uint64_t head[] = {site.kind, site.in_loop, row ? row->line : 0};

    text_clear(&list->key);
    text_append(&list->key, head, sizeof head);
    if (row)
        text_append(&list->key, row->file, strlen(row->file) + 1);

    size_t callers_start = list->key.length;

    if (row)
        add_callers(&list->key, row);

    struct map_entry *entry =
        list->key.failed ? NULL : map_insert(&list->index_of_key, list->key.data, list->key.length);

    if (!entry)
        return NULL;
    if (entry->number)
        return &list->sites.items[entry->number - 1];
    if (row) {
        site.file = arena_strdup(list->arena, row->file);
        site.line = row->line;
    }
    if (list->key.length > callers_start)
        site.inlined_at = arena_strdup(list->arena, text_string(&list->key) + callers_start);
    if (!array_push(&list->sites, site))
        return NULL;
    entry->number = list->sites.count;
    return &list->sites.items[entry->number - 1];
}

static bool add_access(struct site_list *list, const struct code_unit *unit,
                       const struct local_access *access, const struct line_row *row)
{
    bool in_loop = unit->in_loop[access->instruction];
    struct site_record *site = find_site(
        list, (struct site_record){.kind = site_kind_of(unit, access), .in_loop = in_loop}, row);

    if (!site)
        return false;
    site->bytes += access->width_bytes;
    if (in_loop && is_spill(access))
        list->loop_spill_bytes += access->width_bytes;
    if (in_loop && access->role == ROLE_UNKNOWN)
        list->loop_unknown_bytes += access->width_bytes;
    return true;
}

static bool add_unit(struct cubin *cubin, uint32_t index, struct site_list *list)
{
    struct code_unit *unit = &cubin->units.items[index];

    if (!unit_list_accesses(cubin, unit))
        return false;
    if (unit->unknown_cause != CAUSE_NONE)
        list->unknown_cause = unit->unknown_cause;

    if (!unit_find_loops(cubin, unit) || !cubin_lines(cubin))
        return false;
    array_each (access, &cubin->accesses) {
        uint64_t offset = (uint64_t)access->instruction * SASS_INSTRUCTION_BYTES;

        if (access->role != ROLE_SHARED_SPILL &&
            !add_access(list, unit, access, line_table_find(cubin->lines, index, offset)))
            return false;
    }
    return true;
}

static int compare_strings(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_sites(const void *left, const void *right)
{
    const struct site_record *a = left;
    const struct site_record *b = right;
    const int orders[] = {
        COMPARE(b->bytes, a->bytes),       COMPARE(b->in_loop, a->in_loop),
        COMPARE(a->kind, b->kind),         COMPARE(a->line, b->line),
        compare_strings(a->file, b->file), compare_strings(a->inlined_at, b->inlined_at),
    };

    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static struct figure loop_figure(const struct site_list *list)
{
    struct figure figure =
        figure_exact(list->loop_spill_bytes + list->loop_unknown_bytes, SOURCE_COMPILED);

    if (list->loop_unknown_bytes) {
        figure.bound = list->is_partial ? BOUND_ESTIMATE : BOUND_AT_MOST;
        figure.cause = list->unknown_cause;
    } else if (list->is_partial) {
        figure.bound = BOUND_AT_LEAST;
        figure.cause = CAUSE_CALLEES_TOO_LARGE;
    }
    return figure;
}

static bool fill_sites(struct cubin *cubin, struct arena *arena, struct kernel_record *record)
{
    struct site_list list = {.arena = arena};
    uint64_t callee_bytes = 0;
    bool filled = true;

    for (size_t i = 0; filled && !list.is_partial && i < cubin->reached.count; i++) {
        const struct code_unit *unit = &cubin->units.items[cubin->reached.items[i]];

        if (!unit->access_count)
            continue;
        callee_bytes += i ? unit->text->size : 0;
        list.is_partial = callee_bytes > CALLEE_CODE_LIMIT_BYTES;
        filled = list.is_partial || add_unit(cubin, cubin->reached.items[i], &list);
    }
    if (filled && list.sites.count) {
        array_sort(&list.sites, compare_sites);
        record->sites =
            arena_copy(arena, list.sites.items, list.sites.count * sizeof *record->sites);
        record->site_count = list.sites.count;
    }
    record->figures.of[METRIC_LOOP_SPILL_BYTES] = loop_figure(&list);
    array_free(&list.sites);
    map_free(&list.index_of_key);
    text_free(&list.key);
    return filled;
}

/* Instructions alone, summed over sections: neither paths nor the order of linking change it. */
uint64_t cubin_kernel_hash(struct cubin *cubin, size_t kernel)
{
    uint64_t hash = 0;

    if (!cubin_reach(cubin, cubin_kernel(cubin, kernel)->unit))
        return 0;
    array_each (index, &cubin->reached) {
        struct code_unit *unit = &cubin->units.items[*index];

        if (!unit->hash)
            unit->hash = hash_bytes(unit->text->content.data, unit->text->content.size);
        hash += unit->hash;
        /* Its spills will be wanted next, and now its code is in the cache. */
        if (cubin->arch.number >= FIRST_DECODED_ARCH && !unit_measure(cubin, unit))
            return 0;
    }
    return MAX(hash, 1);
}

bool cubin_kernel_record(struct cubin *cubin, size_t kernel, struct arena *arena,
                         struct kernel_record *record, struct error *err)
{
    const char *name = cubin_kernel_name(cubin, kernel);
    struct figure *figures = record->figures.of;

    *record = (struct kernel_record){
        .mangled_name = arena_strdup(arena, name),
        .name = name_demangle(arena, name),
        .arch = arena_strdup(arena, arch_name(cubin->arch).text),
        .code_hash = cubin_kernel_hash(cubin, kernel),
    };
    if (!record->name || !record->code_hash ||
        !cubin_kernel_figures(cubin, kernel, &record->figures))
        return error_no_memory(err);
    if (cubin->arch.number < FIRST_DECODED_ARCH)
        figures[METRIC_LOOP_SPILL_BYTES] = figures[METRIC_SPILL_STORE_BYTES];
    else if (!fill_sites(cubin, arena, record) ||
             !cubin_explain_stack(cubin, kernel, &record->figures))
        return error_no_memory(err);
    return !arena->failed || error_no_memory(err);
}
