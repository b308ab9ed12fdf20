/* A kernel's source lines, each with its stores and loads together. */
#include "profiler/views/inspect/listing.h"

#include <errno.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/map.h"
#include "profiler/formats/table.h"

#define LINES_SHOWN 3

struct line {
    const struct site_record *site; /* the first of its sites */
    bool is_spill;
    uint64_t store_bytes, load_bytes;
};

typedef ARRAY(struct line) line_list;

static bool add_site(line_list *lines, struct map *seen, const struct site_record *site,
                     bool is_spill)
{
    struct text key = {0};

    text_printf(&key, "%d %d %u %s\n%s", is_spill, site->in_loop, site->line, site->file,
                site->inlined_at ? site->inlined_at : "");

    struct map_entry *known = key.failed ? NULL : map_insert(seen, key.data, key.length);

    text_free(&key);
    if (!known || !array_reserve(lines, 1) || !lines->items)
        return false;
    if (!known->number) {
        lines->items[lines->count++] = (struct line){site, is_spill};
        known->number = lines->count;
    }

    struct line *line = &lines->items[known->number - 1];

    if (site->kind == SITE_SPILL_STORE || site->kind == SITE_LOCAL_STORE)
        line->store_bytes += site->bytes;
    else
        line->load_bytes += site->bytes;
    return true;
}

/* A spill inside a loop costs more than any outside one. */
static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    uint64_t a_bytes = a->store_bytes + a->load_bytes;
    uint64_t b_bytes = b->store_bytes + b->load_bytes;

    if (a->is_spill != b->is_spill)
        return b->is_spill - a->is_spill;
    if (a->site->in_loop != b->site->in_loop)
        return b->site->in_loop - a->site->in_loop;
    return a_bytes != b_bytes ? COMPARE(b_bytes, a_bytes) : COMPARE(a->site, b->site);
}

static void add_callers(struct text *text, const char *callers, struct arena *arena)
{
    for (const char *separator = ", inlined at "; callers && *callers; separator = ", from ") {
        size_t length = strcspn(callers, "\n");
        const char *caller = arena_strndup(arena, callers, length);

        text_printf(text, "%s%s", separator, caller ? path_name(caller) : "");
        callers += length + (callers[length] == '\n');
    }
}

static void add_row(struct table *table, const struct line *line)
{
    const struct site_record *site = line->site;
    struct text remark = {0};

    text_printf(&remark, "%s%s", line->is_spill ? "spills" : "local memory",
                site->in_loop ? " in a loop" : "");
    add_callers(&remark, site->inlined_at, &table->arena);
    table_printf(table, STYLE_PLAIN, "%s:%u", path_name(site->file), site->line);
    table_printf(table, STYLE_PLAIN, "%" PRIu64 "/%" PRIu64, line->store_bytes, line->load_bytes);
    table_add(table, STYLE_PLAIN, text_string(&remark));
    text_free(&remark);
}

static void write_lines(struct output *out, const line_list *lines, size_t shown)
{
    struct table table = {.indent = 2};

    table_add_column(&table, (struct table_column){.least_width = 24});
    table_add_column(&table, (struct table_column){.right = true});
    table_add_column(&table, (struct table_column){.wraps = true});
    for (size_t i = 0; i < shown; i++)
        add_row(&table, &lines->items[i]);
    table_print(&table, out);
    table_free(&table);
    if (shown < lines->count)
        output_printf(out, "  and %zu more, which --detail shows\n", lines->count - shown);
}

void listing_write_lines(struct output *out, const struct variant *variant, const char *name,
                         bool all)
{
    const struct kernel_record *kernel = variant->kernel;
    line_list lines = {0};
    struct map seen = {0};

    for (const struct site_record *site = kernel->sites;
         site && site < kernel->sites + kernel->site_count; site++) {
        bool is_spill = site->kind == SITE_SPILL_STORE || site->kind == SITE_SPILL_LOAD;

        if (site->file && (is_spill || all) && !add_site(&lines, &seen, site, is_spill))
            out->failure = ENOMEM;
    }
    array_sort(&lines, compare_lines);
    if (lines.count && name) {
        output_add(out, "\n");
        output_safe(out, STYLE_BOLD, name);
        output_printf(out, "  %s\n", variant->arch);
    }
    if (lines.count)
        write_lines(out, &lines, all ? lines.count : MIN(lines.count, LINES_SHOWN));
    map_free(&seen);
    array_free(&lines);
}
