#include "profiler/launcher/environment.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/installation.h"
#include "schemas/session/environment.h"

static void set_here(struct environment *environment, const char *name, const char *value)
{
    if (!value)
        return;
    array_each (variable, &environment->changes) {
        if (string_equal(variable->name, name)) {
            variable->value = value;
            return;
        }
    }
    if (!array_push(&environment->changes, (struct variable){name, value}))
        environment->arena.failed = true;
}

/* Sets one of our own variables, with the twin that Open MPI carries to other hosts. */
static void set(struct environment *environment, const char *name, const char *value)
{
    const char *twin = arena_printf(&environment->arena, ENV_FORWARDED_PREFIX "%s", name);

    set_here(environment, name, value);
    if (twin)
        set_here(environment, twin, value);
}

static void set_count(struct environment *environment, const char *name, uint64_t count)
{
    if (count)
        set(environment, name, arena_printf(&environment->arena, "%" PRIu64, count));
}

/* Either may be NULL or empty. */
static const char *joined(struct arena *arena, const char *first, const char *second)
{
    if (!first || !*first)
        return second;
    return second && *second ? arena_printf(arena, "%s:%s", first, second) : first;
}

static bool is_own_private_directory(const char *path)
{
    struct stat status;

    return (mkdir(path, 0700) == 0 || errno == EEXIST) && lstat(path, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 077);
}

/*
 * LD_PRELOAD splits on spaces and colons, and Open MPI passes paths through a shell, so a library
 * with such characters in its path is named through a link to its directory. The link stays, since
 * the program's daemons may outlive us.
 */
static const char *preloadable(struct arena *arena, const char *library, struct error *err)
{
    static const char separators[] = " :\t\n$`\"\\";
    const char *temporary = file_temporary_directory();

    if (!strpbrk(library, separators))
        return library;
    if (*temporary != '/' || strpbrk(temporary, separators))
        temporary = "/tmp";
    const char *directory = path_directory(arena, library);
    const char *links = arena_printf(arena, "%s/warpstat-%u", temporary, geteuid());

    if (arena->failed)
        return NULL;
    const char *link =
        arena_printf(arena, "%s/%016" PRIx64, links, hash_bytes(directory, strlen(directory)));

    if (link && is_own_private_directory(links) &&
        (symlink(directory, link) == 0 || errno == EEXIST))
        return arena_printf(arena, "%s/%s", link, path_name(library));
    error_format(
        err, "%s cannot be preloaded from that path, and %s is no private place for a link to it",
        library, links);
    return NULL;
}

static const char *find_library(struct arena *arena, const char *relative, struct error *err)
{
    const char *library = installation_path(arena, relative);

    if (library)
        return preloadable(arena, library, err);
    error_format(err, "the installation lacks %s", relative);
    return NULL;
}

/*
 * Open MPI starts ranks on other hosts with a bare environment, so they are started through `env`.
 * Its own two ways to pass variables abort the job if the user has chosen the other one.
 */
static void reach_remote_ranks(struct environment *environment, const char *assignments)
{
    static const char *const agents[] = {
        "OMPI_MCA_orte_fork_agent",      /* release 4 */
        "PRTE_MCA_odls_base_exec_agent", /* release 5 */
    };

    for (size_t i = 0; i < COUNT_OF(agents); i++) {
        const char *users = getenv(agents[i]);

        set_here(environment, agents[i],
                 arena_printf(&environment->arena, "env %s%s%s", assignments, users ? " " : "",
                              users ? users : ""));
    }
}

/* PyTorch has kernels of its own for what it would ask of two libraries that are not simulated. */
static void steer_pytorch(struct environment *environment)
{
    static const char *const switches[] = {"TORCH_CUDNN_SDPA_DEPRIORITIZED",
                                           "DISABLE_ADDMM_CUDA_LT"};

    for (size_t i = 0; i < COUNT_OF(switches); i++)
        set_here(environment, switches[i], getenv(switches[i]) ?: "1");
}

static bool inject(struct environment *environment, bool simulate, struct error *err)
{
    struct arena *arena = &environment->arena;
    const char *preload = find_library(arena, INSTALLED_PRELOAD, err);
    const char *device = preload && simulate ? find_library(arena, INSTALLED_DEVICE, err) : NULL;
    const char *displaced = getenv(ENV_CUDA_INJECTION);

    if (!preload || (simulate && !device))
        return false;
    char *preloads =
        arena_strdup(arena, joined(arena, getenv("LD_PRELOAD"), joined(arena, preload, device)));

    if (!preloads)
        return false;
    for (char *space = preloads; (space = strchr(space, ' '));)
        *space = ':';
    set_here(environment, "LD_PRELOAD", preloads);
    /*
     * GCC's ASan refuses to start behind a preloaded library. The user's options come last, and
     * win.
     */
    set_here(environment, "ASAN_OPTIONS",
             joined(arena, "verify_asan_link_order=0", getenv("ASAN_OPTIONS")));
    set_here(environment, ENV_NVTX_INJECTION, simulate ? device : preload);
    if (simulate) {
        steer_pytorch(environment);
        /* Triton looks for the driver's file, to link with it. */
        set_here(environment, "LD_LIBRARY_PATH",
                 joined(arena, getenv("LD_LIBRARY_PATH"), path_directory(arena, device)));
        reach_remote_ranks(environment, arena_printf(arena, "LD_PRELOAD=%s", preloads));
        return true;
    }
    if (displaced && *displaced && !string_equal(path_name(displaced), path_name(preload)))
        set(environment, ENV_DISPLACED_INJECTION, displaced);
    set_here(environment, ENV_CUDA_INJECTION, preload);
    reach_remote_ranks(
        environment,
        arena_printf(arena, ENV_CUDA_INJECTION "=%s " ENV_NVTX_INJECTION "=%s", preload, preload));
    return true;
}

bool environment_prepare(struct environment *environment, const struct run_options *options,
                         const char *session, struct error *err)
{
    error_no_memory(err);
    if (!inject(environment, options->simulate, err))
        return false;
    set(environment, ENV_PARTS, session);
    if (options->cupti)
        set(environment, ENV_CUPTI, path_absolute(&environment->arena, options->cupti));
    if (options->counters >= 0)
        set(environment, ENV_COUNTERS, counters_mode_names[options->counters]);
    set(environment, ENV_KERNEL, options->kernel.typed);
    set(environment, ENV_GPU, options->gpu);
    set(environment, ENV_ARCH, options->arch);
    set_count(environment, ENV_LAUNCH_SKIP, options->launch_skip);
    set_count(environment, ENV_LAUNCH_COUNT, options->launch_count);
    set_count(environment, ENV_BUDGET_MS, options->budget_ms);
    set_count(environment, ENV_DEADLINE_MS, options->deadline_ms);
    set_count(environment, ENV_SAMPLE_BLOCKS, options->sample_blocks);
    set_count(environment, ENV_SAMPLE_LAUNCHES, options->sample_launches);
    set_count(environment, ENV_THREADS, options->threads);
    set_count(environment, ENV_DELAY_MS, options->delay_ms);
    set_count(environment, ENV_DURATION_MS, options->duration_ms);
    set_count(environment, ENV_WAIT_FOR_START, options->wait_for_start);
    set_count(environment, ENV_QUIET, options->quiet);
    return !environment->arena.failed;
}

bool environment_name_run(struct environment *environment, const char *key, int64_t started_ns)
{
    set(environment, ENV_RUN, key);
    set_count(environment, ENV_STARTED_NS, (uint64_t)started_ns);
    return !environment->arena.failed;
}

void environment_apply(const struct environment *environment)
{
    array_each (variable, &environment->changes)
        setenv(variable->name, variable->value, 1);
}

void environment_free(struct environment *environment)
{
    array_free(&environment->changes);
    arena_free(&environment->arena);
}
