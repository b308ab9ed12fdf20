#include "analysis/profile/lines.h"

#include <sys/stat.h>

#include "base/clock.h"

static int compare_costs(const void *a, const void *b)
{
    const struct line_cost *left = a, *right = b;
    int result = strcmp(left->place.file ? left->place.file : "",
                        right->place.file ? right->place.file : "");

    if (!result)
        result = COMPARE(left->place.line, right->place.line);
    if (!result)
        result = COMPARE(left->total.kind, right->total.kind);
    return result ? result : strcmp(left->place.callers ?: "", right->place.callers ?: "");
}

static bool add_sites(const struct site_record *sites, size_t count, struct arena *arena,
                      line_costs *costs)
{
    for (size_t i = 0; i < count; i++)
        if (!array_push(costs, (struct line_cost){place_of(&sites[i], arena), sites[i]}))
            return false;
    return true;
}

static void add_together(struct site_record *total, const struct site_record *site)
{
    total->bytes += site->bytes;
    total->in_loop |= site->in_loop;
    total->requests += site->requests;
    total->wavefronts += site->wavefronts;
    total->conflicts += site->conflicts;
    total->sectors += site->sectors;
    total->ideal_sectors += site->ideal_sectors;
    total->has_stride &= site->has_stride && site->stride_bytes == total->stride_bytes;
}

bool lines_of(const struct variant *variant, struct arena *arena, line_costs *costs)
{
    const struct launches *launches = variant->launches;
    size_t kept = 0;

    if (!add_sites(variant->kernel->sites, variant->kernel->site_count, arena, costs) ||
        (launches && !add_sites(launches->sites, launches->site_count, arena, costs)))
        return false;
    array_sort(costs, compare_costs);
    array_each (cost, costs) {
        if (kept > 0 && compare_costs(cost, &costs->items[kept - 1]) == 0)
            add_together(&costs->items[kept - 1].total, &cost->total);
        else
            costs->items[kept++] = *cost;
    }
    costs->count = kept;
    return !arena->failed;
}

static bool is_named_like_source(const char *path)
{
    static const char *const endings[] = {".cu",  ".cuh", ".h",   ".hh",  ".hpp", ".hxx",
                                          ".c",   ".cc",  ".cpp", ".cxx", ".inl", ".inc",
                                          ".cuf", ".f90", ".F90", ".py",  ".jl",  ".ptx"};

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (string_ends(path, endings[i]))
            return true;
    return false;
}

static void read_source(struct source_file *file, const struct run_record *run, const char *path,
                        struct arena *arena)
{
    struct text content = {0};
    struct stat status;

    if (path[0] != '/' && run && run->directory)
        path = arena_printf(arena, "%s/%s", run->directory, path);
    if (path && is_named_like_source(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        file_read(path, SOURCE_FILE_LIMIT_BYTES, &content, NULL)) {
        file->edited = run && run->started_ns > 0 && status.st_mtime > run->started_ns / SECOND_NS;
        for (char *rest = arena_strdup(arena, text_string(&content)); rest && *rest;) {
            char *line = strsep(&rest, "\n");

            line[strcspn(line, "\r")] = '\0';
            if (!array_push(&file->lines, line))
                break;
        }
    }
    text_free(&content);
}

const struct source_file *source_files_get(struct source_files *files,
                                           const struct profile *profile, const char *path)
{
    static const struct source_file unreadable;
    struct map_entry *known = path ? map_insert_string(&files->by_path, path) : NULL;

    if (known && !known->pointer) {
        known->pointer = arena_new(&files->arena, struct source_file, 1);
        if (known->pointer)
            read_source(known->pointer, profile->runs.items, path, &files->arena);
    }
    return known && known->pointer ? known->pointer : &unreadable;
}

const char *source_file_line(const struct source_file *file, uint32_t line)
{
    return line > 0 && line <= file->lines.count ? file->lines.items[line - 1] : NULL;
}

void source_files_free(struct source_files *files)
{
    map_each (known, &files->by_path)
        if (known->pointer)
            array_free(&((struct source_file *)known->pointer)->lines);
    map_free(&files->by_path);
    arena_free(&files->arena);
}
