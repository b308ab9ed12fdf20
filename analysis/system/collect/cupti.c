/* Lists every CUPTI and toolkit on the host, and chooses a CUPTI. */
#include <link.h>

#include "analysis/system/collect/collect.h"
#include "analysis/system/releases.h"
#include "base/installation.h"
#include "schemas/session/environment.h"

#define LIBRARY_PREFIX "libcupti.so."

enum { MOST_COPIES = 32 };

/* How firmly a copy is wanted. A program that brings its own will load it, whatever we choose. */
enum claim { CLAIM_NONE, CLAIM_PROGRAM, CLAIM_FIRM };

struct copy {
    const char *path, *file, *origin;
    enum claim claim;
    int cuda;
    const char *counters; /* yes, no, unpaired (it lacks libnvperf), or NULL */
};

struct search {
    struct host *host;
    struct copy copies[MOST_COPIES];
    int count;
    const char *origin; /* these two describe the place being searched */
    enum claim claim;
};

static int version_in_name(const char *path)
{
    const char *name = path_name(path);

    return string_starts(name, LIBRARY_PREFIX) ? release_of_cupti(name + strlen(LIBRARY_PREFIX))
                                               : 0;
}

/* Some packagers split libnvperf off, and CUPTI can then trace but not count. */
static const char *can_count(struct host *host, const char *file)
{
    const char *answer = host_contains(host, file, "cuptiRangeProfilerEnable");
    const char *directory = path_directory(&host->arena, file);

    if (string_equal(answer, "yes") && directory &&
        !host_exists(host, host_path(host, "%s/libnvperf_host.so", directory)))
        return "unpaired";
    return answer;
}

static void add_library(struct search *search, const char *path)
{
    const char *file = host_resolve(search->host, path);

    if (!file || search->count == MOST_COPIES)
        return;
    for (int i = 0; i < search->count; i++)
        if (string_equal(search->copies[i].file, file))
            return;
    int cuda = version_in_name(file);

    search->copies[search->count++] = (struct copy){path,
                                                    file,
                                                    search->origin,
                                                    search->claim,
                                                    cuda ? cuda : version_in_name(path),
                                                    can_count(search->host, file)};
}

static size_t count_paths(const char **paths)
{
    size_t count = 0;

    while (paths[count])
        count++;
    return count;
}

/* `pattern` names directories below `directory`. Later names are newer, and go first. */
static void add_matches(struct search *search, const char *directory, const char *pattern)
{
    const char **paths = host_find(search->host, directory,
                                   host_path(search->host, "%s" LIBRARY_PREFIX "1[0-9]", pattern));

    for (size_t i = count_paths(paths); i-- > 0;)
        add_library(search, paths[i]);
}

static void add_toolkit(struct search *search, const char *directory)
{
    static const char *const layouts[] = {"extras/CUPTI/lib64/", "targets/*/lib/", "lib64/", "lib/",
                                          "cuda/*/extras/CUPTI/lib64/"};

    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        add_matches(search, directory, layouts[i]);
}

static void add_wheels(struct search *search, const char *prefix)
{
    if (prefix)
        add_matches(search, prefix, "lib*/python3*/*-packages/nvidia/cu*/lib/");
}

static void begin(struct search *search, const char *origin, enum claim claim)
{
    search->origin = origin;
    search->claim = claim;
}

static void add_users_choice(struct search *search, const char *path)
{
    begin(search, "named with --cupti", CLAIM_FIRM);
    facts_set(search->host->facts, "cupti.asked", path);
    if (!*host_find(search->host, path, ".")) {
        add_library(search, path);
        return;
    }
    add_matches(search, path, "");
    add_toolkit(search, path);
}

static int note_mapped_file(struct dl_phdr_info *info, size_t size, void *context)
{
    string_list *files = context;

    (void)size;
    if (strstr(info->dlpi_name, "/libcupti") || strstr(info->dlpi_name, "-packages/"))
        (void)array_push(files, info->dlpi_name);
    return 0;
}

/* A mapped extension module shows where this Python keeps its packages, activated or not. */
static void add_programs_own(struct search *search)
{
    struct host *host = search->host;
    string_list files = {0};
    const char *searched = NULL;

    dl_iterate_phdr(note_mapped_file, &files);
    begin(search, "already loaded by the program", CLAIM_FIRM);
    array_each (file, &files)
        if (string_starts(path_name(*file), "libcupti"))
            add_library(search, host_path(host, "%s", *file));
    begin(search, "a wheel of the program's Python", CLAIM_PROGRAM);
    array_each (file, &files) {
        const char *end = strstr(*file, "-packages/");
        const char *packages =
            end ? host_path(host, "%.*s-packages", (int)(end - *file), *file) : NULL;

        if (packages && !string_equal(packages, searched))
            add_matches(search, searched = packages, "nvidia/cu*/lib/");
    }
    array_free(&files);
}

/* PREFIX for PREFIX/bin/NAME. */
static const char *prefix_of(struct host *host, const char *command)
{
    const char *bin = command ? path_directory(&host->arena, command) : NULL;

    return bin ? path_directory(&host->arena, bin) : NULL;
}

typedef void toolkit_visitor(void *context, const char *directory, const char *origin);

static void visit_named_toolkits(struct host *host, toolkit_visitor *visit, void *context)
{
    static const char *const variables[] = {"CUDA_HOME",  "CUDA_PATH",  "CUDA_ROOT",
                                            "EBROOTCUDA", "NVHPC_ROOT", "CONDA_PREFIX"};
    const char *nvcc = collect_command_path(host, "nvcc");
    const char *beside_nvcc = prefix_of(host, nvcc ? host_resolve(host, nvcc) : NULL);

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *directory = collect_variable(host, variables[i]);

        if (directory)
            visit(context, directory, host_path(host, "under $%s", variables[i]));
    }
    if (beside_nvcc)
        visit(context, beside_nvcc, "beside nvcc on PATH");
}

static void visit_usual_toolkits(struct host *host, toolkit_visitor *visit, void *context)
{
    static const char *const patterns[] = {"usr/local/cuda", "usr/local/cuda-*", "opt/cuda",
                                           "opt/nvidia/hpc_sdk/*/*/cuda/1*"};

    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        const char **directories = host_find(host, "/", patterns[i]);

        for (size_t j = count_paths(directories); j-- > 0;)
            visit(context, directories[j], "in a usual place");
    }
}

static void search_toolkit(void *search, const char *directory, const char *origin)
{
    begin(search, origin, CLAIM_NONE);
    add_toolkit(search, directory);
}

static void add_python_environments(struct search *search)
{
    struct host *host = search->host;
    const char *home = collect_variable(host, "HOME");

    begin(search, "a Python wheel", CLAIM_NONE);
    add_wheels(search, collect_variable(host, "VIRTUAL_ENV"));
    add_wheels(search, collect_variable(host, "CONDA_PREFIX"));
    if (host->live)
        add_wheels(search, prefix_of(host, installation_path(&host->arena, INSTALLED_COMMAND)));
    add_wheels(search, prefix_of(host, collect_command_path(host, "python3")));
    add_wheels(search, home ? host_path(host, "%s/.local", home) : NULL);
    add_wheels(search, "/usr/local");
}

static void add_everything_else(struct search *search)
{
    struct host *host = search->host;
    string_list directories = {0};

    visit_named_toolkits(host, search_toolkit, search);
    begin(search, "on LD_LIBRARY_PATH", CLAIM_NONE);
    for (const char **entry = collect_search_path(host, "LD_LIBRARY_PATH"); *entry; entry++)
        add_matches(search, *entry, "");
    add_python_environments(search);
    visit_usual_toolkits(host, search_toolkit, search);
    begin(search, "a system library", CLAIM_NONE);
    collect_system_library_directories(host, &directories);
    array_each (directory, &directories)
        add_matches(search, *directory, "");
    array_free(&directories);
}

static const char *objection_to(const struct copy *copy, const struct facts *facts)
{
    int major = CUDA_MAJOR(copy->cuda), driver_major = CUDA_MAJOR(release_of_driver_cuda(facts));

    if (major && major < OLDEST_CUPTI_MAJOR)
        return "too old for warpstat";
    if (major && driver_major && major > driver_major)
        return "too new for the driver";
    if (major >= 13 && release_of_gpu(facts) <= GPU_VOLTA)
        return "too new for the GPU";
    return NULL;
}

/* The first usable copy, but among those that nobody claims, one with counters comes first. */
static const struct copy *choose(const struct search *search)
{
    const struct copy *tracing_only = NULL;

    for (const struct copy *copy = search->copies; copy < search->copies + search->count; copy++) {
        if (copy->claim == CLAIM_FIRM)
            return copy;
        if (objection_to(copy, search->host->facts))
            continue;
        if (copy->claim == CLAIM_PROGRAM || !copy->counters || string_equal(copy->counters, "yes"))
            return copy;
        if (!tracing_only)
            tracing_only = copy;
    }
    return tracing_only;
}

static void record_copy(struct host *host, int index, const struct copy *copy, bool chosen)
{
    struct facts *facts = host->facts;
    const char *objection = objection_to(copy, facts);
    const char *cuda = copy->cuda ? host_path(host, "%d", copy->cuda) : NULL;

    facts_set_item(facts, "cupti", index, "path", copy->path);
    facts_set_item(facts, "cupti", index, "origin", copy->origin);
    facts_set_item(facts, "cupti", index, "cuda", cuda);
    facts_set_item(facts, "cupti", index, "counters", copy->counters);
    facts_set_item(facts, "cupti", index, "objection", objection);
    if (!chosen)
        return;
    facts_set(facts, "cupti.path", copy->path);
    facts_set(facts, "cupti.reason", copy->origin);
    facts_set(facts, "cupti.cuda", cuda);
    facts_set(facts, "cupti.counters", copy->counters);
    facts_set(facts, "cupti.objection", objection);
}

const char *collect_cupti(struct host *host, const struct cupti_query *query)
{
    const char *asked = query->path ? query->path : collect_variable(host, ENV_CUPTI);
    struct search search = {host};

    if (query->driver_cuda > 0)
        facts_printf(host->facts, "driver.cuda", "%d", query->driver_cuda);
    if (asked) {
        add_users_choice(&search, asked);
    } else {
        if (query->in_program)
            add_programs_own(&search);
        add_everything_else(&search);
    }
    const struct copy *chosen = choose(&search);

    for (int i = 0; i < search.count; i++)
        record_copy(host, i, &search.copies[i], chosen == &search.copies[i]);
    if (search.count || facts_get(host->facts, "host.libraries"))
        facts_printf(host->facts, "cupti.count", "%d", search.count);
    return chosen ? facts_get(host->facts, "cupti.path") : NULL;
}

struct toolkit_list {
    struct host *host;
    int count;
};

static void list_toolkit(void *context, const char *directory, const char *origin)
{
    struct toolkit_list *list = context;
    struct host *host = list->host;
    const char *nvcc = host_resolve(host, host_path(host, "%s/bin/nvcc", directory));

    if (!nvcc)
        return;
    for (int i = 0; i < list->count; i++)
        if (string_equal(facts_item(host->facts, "toolkit", i, "nvcc"), nvcc))
            return;
    const char *header = *host_find(host, directory, "include/cuda.h");

    if (!header)
        header = *host_find(host, directory, "targets/*/include/cuda.h");
    const char *line = header ? host_read_lines(host, header, 8 * MIB, line_has_word,
                                                WORDS("#define CUDA_VERSION "))
                              : NULL;

    facts_set_item(host->facts, "toolkit", list->count, "path", directory);
    facts_set_item(host->facts, "toolkit", list->count, "nvcc", nvcc);
    facts_set_item(host->facts, "toolkit", list->count, "origin", origin);
    facts_set_item(host->facts, "toolkit", list->count++, "cuda",
                   line && *line ? strrchr(line, ' ') + 1 : NULL);
}

void collect_toolkits(struct host *host)
{
    struct toolkit_list list = {host};

    visit_named_toolkits(host, list_toolkit, &list);
    visit_usual_toolkits(host, list_toolkit, &list);
}
