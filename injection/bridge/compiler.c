#include "injection/bridge/compiler.h"

#include <errno.h>
#include <unistd.h>

#include "analysis/binary/image.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "schemas/session/environment.h"

#define TIME_LIMIT_NS (600 * SECOND_NS)
/* Even a tiny kernel costs ptxas 2 ms and 37 KB, whether it is ever launched or not. */
#define KERNEL_LIMIT 2000

struct build {
    struct arena arena;
    const char *tools, *scratch; /* directories */
    struct arch arch;
    struct compiler_options options;
};

static bool has_ptxas(struct arena *arena, const char *directory)
{
    const char *path = directory && *directory ? arena_printf(arena, "%s/ptxas", directory) : NULL;

    return path && access(path, X_OK) == 0;
}

/* The directory that holds ptxas, or NULL. */
static const char *find_tools(struct arena *arena)
{
    const char *named = environment_value(ENV_CUDA_TOOLS);
    char *rest = named ? arena_strdup(arena, named)
                       : arena_printf(arena, "%s:%s/bin:/usr/local/cuda/bin", getenv("PATH") ?: "",
                                      getenv("CUDA_HOME") ?: "/usr/local/cuda");

    while (rest) {
        const char *directory = strsep(&rest, ":");

        if (has_ptxas(arena, directory))
            return directory;
    }
    return NULL;
}

static bool run_tool(struct build *build, const char *tool, string_list *arguments,
                     struct error *err)
{
    static const char *const changes[] = {"LD_PRELOAD", NULL};
    struct child_result result = {0};

    arguments->items[0] = arena_printf(&build->arena, "%s/%s", build->tools, tool);

    bool ran = ((array_push(arguments, NULL) && !build->arena.failed) || error_no_memory(err)) &&
               child_run(arguments->items, changes, TIME_LIMIT_NS, &result, err);

    text_free(&result.output);
    return ran &&
           (result.exit_code == 0 || error_set(err, "%s refused it for %s", arguments->items[0],
                                               arch_name(build->arch).text));
}

/* The first argument is left for the tool's name. */
static bool start_arguments(struct build *build, const char *output, string_list *arguments)
{
    return array_push(arguments, NULL) &&
           array_push(arguments,
                      arena_printf(&build->arena, "-arch=%s", arch_name(build->arch).text)) &&
           array_push(arguments, "-o") && array_push(arguments, output);
}

static bool assemble(struct build *build, const char *ptx, const char *cubin, bool for_linking,
                     struct error *err)
{
    string_list arguments = {0};
    bool ok = start_arguments(build, cubin, &arguments) && array_push(&arguments, ptx) &&
              array_push(&arguments, "-lineinfo") && (!for_linking || array_push(&arguments, "-c"));

    if (ok && build->options.max_registers)
        ok = array_push(&arguments, arena_printf(&build->arena, "-maxrregcount=%u",
                                                 build->options.max_registers));
    ok = (ok || error_no_memory(err)) && run_tool(build, "ptxas", &arguments, err);
    array_free(&arguments);
    return ok;
}

/* The tools tell a file's kind by its ending. NULL on failure. */
static const char *write_input(struct build *build, const struct compiler_input *input,
                               size_t number, struct error *err)
{
    static const char *const endings[] = {
        [INPUT_PTX] = "ptx",  [INPUT_CUBIN] = "cubin", [INPUT_FATBIN] = "fatbin",
        [INPUT_OBJECT] = "o", [INPUT_LIBRARY] = "a",
    };
    const char *path =
        arena_printf(&build->arena, "%s/%zu.%s", build->scratch, number, endings[input->kind]);

    if (!path)
        error_no_memory(err);
    return path && file_write(path, input->content.data, input->content.size, err) ? path : NULL;
}

static bool add_object(struct build *build, const struct compiler_input *input,
                       string_list *arguments, struct error *err)
{
    const char *path = write_input(build, input, arguments->count, err);
    const char *object =
        path && input->kind == INPUT_PTX ? arena_printf(&build->arena, "%s.cubin", path) : path;

    return path && (object == path || assemble(build, path, object, true, err)) &&
           (array_push(arguments, object) || error_no_memory(err));
}

static bool make_cubin(struct build *build, const struct compiler_input *inputs, size_t count,
                       const char *cubin, struct error *err)
{
    if (count == 1 && inputs->kind == INPUT_PTX) {
        const char *ptx = write_input(build, inputs, 0, err);

        return ptx && assemble(build, ptx, cubin, false, err);
    }

    string_list arguments = {0};
    bool ok = start_arguments(build, cubin, &arguments) || error_no_memory(err);

    for (size_t i = 0; ok && i < count; i++)
        ok = add_object(build, &inputs[i], &arguments, err);
    ok = ok && run_tool(build, "nvlink", &arguments, err);
    array_free(&arguments);
    return ok;
}

/* PTX for one chip or family has instructions that the plain architecture lacks. */
static char needed_suffix(const struct compiler_input *inputs, size_t count)
{
    for (const struct compiler_input *input = inputs; input < inputs + count; input++) {
        struct image image;
        struct image_entry entry;
        size_t cursor = 0;

        if (image_from_bytes(input->content.data, input->content.size, &image, NULL) &&
            image.kind != IMAGE_FATBIN &&
            image_next(&image, &cursor, &entry, NULL) == IMAGE_ENTRY && entry.arch.suffix)
            return entry.arch.suffix;
    }
    return 0;
}

static size_t count_ptx_kernels(const struct compiler_input *inputs, size_t count)
{
    static const char directive[] = ".entry";
    size_t kernels = 0;

    for (const struct compiler_input *input = inputs; input < inputs + count; input++) {
        const uint8_t *at = input->content.data, *end = at + input->content.size;

        if (input->kind != INPUT_PTX)
            continue;
        for (; (at = memmem(at, end - at, directive, strlen(directive))); at++)
            kernels++;
    }
    return kernels;
}

static bool build_in_scratch(struct build *build, const struct compiler_input *inputs, size_t count,
                             struct text *cubin, struct error *err)
{
    char *scratch = arena_printf(&build->arena, "%s/warpstat-XXXXXX", file_temporary_directory());

    if (!scratch || !mkdtemp(scratch))
        return error_set(err, "cannot write in %s: %s", file_temporary_directory(),
                         strerror(errno));
    build->scratch = scratch;

    const char *output = arena_printf(&build->arena, "%s/result.cubin", scratch);
    bool ok = (output || error_no_memory(err)) && make_cubin(build, inputs, count, output, err) &&
              file_read(output, IMAGE_ENTRY_LIMIT_BYTES, cubin, err);

    file_remove_tree(scratch);
    return ok;
}

bool compiler_build(const struct compiler_input *inputs, size_t count, unsigned device,
                    struct compiler_options options, struct text *cubin, struct error *err)
{
    struct build build = {.arch = {device, needed_suffix(inputs, count)}, .options = options};

    if (count_ptx_kernels(inputs, count) > KERNEL_LIMIT)
        return error_set(err, "PTX with more than %d kernels is not compiled", KERNEL_LIMIT);
    build.tools = find_tools(&build.arena);

    bool ok = build.tools ? build_in_scratch(&build, inputs, count, cubin, err)
                          : error_set(err, "no ptxas was found to compile it");

    arena_free(&build.arena);
    return ok;
}
