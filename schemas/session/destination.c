#include "schemas/session/destination.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "schemas/session/parts.h"
#include "schemas/session/ranks.h"

#define MOST_NAMES 1000000

struct claim {
    struct destination *destination;
    struct arena *arena;
};

static const char *expand(struct claim *claim, const char *pattern, struct error *err)
{
    struct job job = claim->destination->job;
    struct text name = {0};

    for (const char *at = pattern; *at; at++) {
        if (*at != '%') {
            text_append(&name, at, 1);
            continue;
        }
        switch (*++at) {
        case 'r':
            text_printf(&name, "%d", MAX(job.rank, 0));
            break;
        case 'p':
            text_printf(&name, "%d", getpid());
            break;
        case 'h':
            text_printf(&name, "%s", parts_host(claim->arena));
            break;
        case 'j':
            text_add(&name, job.id ? job.id : "0");
            break;
        case '%':
            text_add(&name, "%");
            break;
        default:
            text_free(&name);
            error_format(err, "in %s, %% must be followed by r, h, p, j or %%", pattern);
            return NULL;
        }
        claim->destination->per_rank |= *at == 'r' || *at == 'p';
    }
    const char *result = name.failed ? NULL : arena_strdup(claim->arena, text_string(&name));

    text_free(&name);
    if (!result)
        error_no_memory(err);
    return result;
}

static bool cannot_write(const struct claim *claim, struct error *err)
{
    return error_set(err, "cannot write %s: %s", claim->destination->name, strerror(errno));
}

/* Fills in the paths, and returns FILE.d; or NULL. */
static const char *set_name(struct claim *claim, const char *name, const char *key)
{
    struct destination *destination = claim->destination;
    char resolved[PATH_MAX];

    if (claim->arena->failed)
        return NULL;
    destination->name = name;
    destination->key = key;
    /* Publishing renames, which would replace a symbolic link instead of its target. */
    destination->file = path_absolute(claim->arena, realpath(name, resolved) ? resolved : name);
    const char *folder = arena_printf(claim->arena, "%s" PARTS_SUFFIX, destination->file);

    destination->session = arena_printf(claim->arena, "%s/%s", folder, key);
    return claim->arena->failed ? NULL : folder;
}

/* Parts are private unless everyone may read the profile that they will replace. */
static mode_t session_mode(const char *file)
{
    struct stat status;

    return stat(file, &status) != 0 || status.st_mode & S_IROTH ? ACCESSPERMS : S_IRWXU;
}

/* Another launcher that ends just then may remove the empty folder, so this tries again. */
static bool make_session(const struct claim *claim, const char *folder)
{
    for (int attempt = 0; attempt < 3; attempt++) {
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return false;
        if (mkdir(claim->destination->session, session_mode(claim->destination->file)) == 0 ||
            errno == EEXIST)
            return true;
    }
    return false;
}

static const char *job_key(struct claim *claim, int attempt)
{
    return arena_printf(claim->arena, "job-%016" PRIx64 "-%d", job_fingerprint(), attempt);
}

static const char *own_key(struct claim *claim)
{
    return claim->destination->job.rank >= 0 ? job_key(claim, 1)
                                             : parts_unique_name(claim->arena, clock_wall_ns());
}

static const char *numbered(struct claim *claim, const char *name, int number)
{
    size_t stem = strlen(name) - (string_ends(name, ".db") ? 3 : 0);

    return arena_printf(claim->arena, "%.*s-%d%s", (int)stem, name, number, name + stem);
}

/* Takes the name, or else the first numbered one that is free. Creating FILE.d is the claim. */
static bool claim_fresh(struct claim *claim, const char *name, struct error *err)
{
    const char *key = own_key(claim);

    for (int number = 1; number < MOST_NAMES; number++) {
        const char *candidate =
            name && number == 1 ? name : numbered(claim, name ? name : "warpstat.db", number);
        const char *folder = set_name(claim, candidate, key);

        if (!folder)
            return error_no_memory(err);
        if (file_exists(candidate))
            continue;
        if (mkdir(folder, 0777) != 0) {
            if (errno != EEXIST)
                break;
        } else if (file_exists(candidate)) { /* published since the look above */
            rmdir(folder);
        } else {
            return make_session(claim, folder) || cannot_write(claim, err);
        }
    }
    return cannot_write(claim, err);
}

/* Every rank passes over the sessions of earlier attempts, and so all arrive at the same one. */
static bool claim_shared(struct claim *claim, const char *name, struct error *err)
{
    struct destination *destination = claim->destination;
    const char *fresh =
        arena_printf(claim->arena, "warpstat-job-%08" PRIx32 ".db", (uint32_t)job_fingerprint());

    destination->shared = true;
    for (int attempt = 1; fresh && attempt < MOST_NAMES; attempt++) {
        const char *candidate = name           ? name
                                : attempt == 1 ? fresh
                                               : numbered(claim, fresh, attempt);
        const char *folder = set_name(claim, candidate, job_key(claim, attempt));

        if (!folder)
            break;
        if (!name && file_exists(candidate) && !file_exists(destination->session))
            continue;
        if (make_session(claim, folder) && ranks_join(destination->session, &destination->job))
            return true;
        if (errno != EEXIST)
            return cannot_write(claim, err);
    }
    return error_no_memory(err);
}

bool destination_name(const char *pattern, struct arena *arena, struct destination *destination,
                      struct error *err)
{
    struct claim claim = {destination, arena};

    *destination = (struct destination){.job = job_from_environment()};
    return !pattern || (destination->name = expand(&claim, pattern, err));
}

bool destination_claim(struct destination *destination, struct arena *arena, struct error *err)
{
    struct claim claim = {destination, arena};
    const char *name = destination->name;

    if (destination->job.rank >= 0 && destination->job.world_size != 1 && !destination->per_rank)
        return claim_shared(&claim, name, err);
    if (!name)
        return claim_fresh(&claim, NULL, err);
    const char *folder = set_name(&claim, name, parts_unique_name(arena, clock_wall_ns()));

    if (destination->per_rank)
        destination->key = own_key(&claim);
    if (!folder || arena->failed)
        return error_no_memory(err);
    return make_session(&claim, folder) || cannot_write(&claim, err);
}

bool destination_claim_alone(struct destination *destination, struct arena *arena,
                             struct error *err)
{
    return claim_fresh(&(struct claim){destination, arena}, destination->name, err);
}
