/* Who is asking and from where: environment, identity, container and platform. */
#include <sys/statfs.h>
#include <unistd.h>

#include "analysis/system/collect/collect.h"
#include "schemas/session/environment.h"

#define ENVIRONMENT_BYTES (4 * MIB)
#define ACCOUNTS_BYTES (16 * MIB)
#define INITIAL_USER_NAMESPACE "user:[4026531837]"

enum { CAP_SYS_ADMIN_BIT = 21, CAP_PERFMON_BIT = 38, MOST_SEARCH_PATH_ENTRIES = 256 };

/* No other variable reaches a profile or a snapshot. */
static const char *const variables[] = {
    "PATH",
    "LD_LIBRARY_PATH",
    "HOME",
    "USER",
    "SUDO_UID",
    "container",
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_ROOT",
    "EBROOTCUDA",
    "NVHPC_ROOT",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
    "CUDA_VISIBLE_DEVICES",
    "NVIDIA_VISIBLE_DEVICES",
    "CUDA_MPS_PIPE_DIRECTORY",
    "SLURM_JOB_ID",
    "SLURM_GPUS_ON_NODE",
    "SLURM_JOB_GPUS",
    "PBS_JOBID",
    "LSB_JOBID",
    ENV_CUDA_INJECTION,
    ENV_DISPLACED_INJECTION,
    ENV_CUPTI,
};

/* These are recorded as set, without their values. */
static const char *const marker_variables[] = {"KUBERNETES_SERVICE_HOST", "APPTAINER_CONTAINER",
                                               "SINGULARITY_CONTAINER", "ENROOT_PID"};

static const char *find_variable(struct host *host, const struct text *block, const char *name)
{
    if (host->live)
        return getenv(name);
    for (size_t at = 0; at < block->length; at += strlen(block->data + at) + 1)
        if (string_starts(block->data + at, name) && block->data[at + strlen(name)] == '=')
            return block->data + at + strlen(name) + 1;
    return NULL;
}

static void record_variable(struct host *host, const char *name, const char *value,
                            struct text *saved)
{
    facts_set(host->facts, host_path(host, "env.%s", name), value);
    if (value)
        text_printf(saved, "%s=%s%c", name, value, '\0');
}

static void collect_environment(struct host *host)
{
    const char *path = "/proc/self/environ";
    struct text block = {0}, saved = {0};

    if (!host->live &&
        !file_read(host_path(host, "%s%s", host->root, path), ENVIRONMENT_BYTES, &block, NULL))
        text_clear(&block);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        record_variable(host, variables[i], find_variable(host, &block, variables[i]), &saved);
    for (size_t i = 0; i < COUNT_OF(marker_variables); i++)
        if (find_variable(host, &block, marker_variables[i]))
            record_variable(host, marker_variables[i], "set", &saved);
    if (saved.length)
        host_save(host, path, text_string(&saved), saved.length);
    text_free(&block);
    text_free(&saved);
}

const char *collect_variable(struct host *host, const char *name)
{
    const char *value = facts_get(host->facts, host_path(host, "env.%s", name));

    return value && *value ? value : NULL;
}

const char **collect_search_path(struct host *host, const char *name)
{
    static const char *none[1];
    char *rest = arena_strdup(&host->arena, collect_variable(host, name));
    const char **entries = arena_new(&host->arena, const char *, MOST_SEARCH_PATH_ENTRIES + 1);

    for (size_t i = 0; entries && rest && i < MOST_SEARCH_PATH_ENTRIES; i++) {
        const char *entry = strsep(&rest, ":");

        entries[i] = *entry ? entry : ".";
    }
    return entries ? entries : none;
}

const char *collect_command_path(struct host *host, const char *name)
{
    for (const char **directory = collect_search_path(host, "PATH"); *directory; directory++) {
        const char *path = host_path(host, "%s/%s", *directory, name);

        if (host_resolve(host, path))
            return path;
    }
    return NULL;
}

/* Cuts "name:password:id:..." down to "name::id". */
static bool is_account(char *line, const void *id)
{
    char *password = strchr(line, ':');
    char *number = password ? strchr(password + 1, ':') : NULL;

    if (!number)
        return false;
    number[1 + strcspn(number + 1, ":")] = '\0';
    memmove(password + 1, number, strlen(number) + 1);
    return string_equal(password + 2, id);
}

const char *collect_account_name(struct host *host, const char *database, int64_t id)
{
    char *line = host_read_lines(host, database, ACCOUNTS_BYTES, is_account,
                                 host_path(host, "%lld", (long long)id));

    return line && *line ? strsep(&line, ":") : NULL;
}

/* The kernel lists the real id, then the effective one. */
static void collect_id(struct host *host, const char *key, const char *ids)
{
    char *second, *end;

    if (!ids)
        return;
    unsigned long real = strtoul(ids, &second, 10), effective = strtoul(second, &end, 10);

    if (second != ids)
        facts_printf(host->facts, key, "%lu", end == second ? real : effective);
}

static void collect_capabilities(struct host *host, const char *set, const char *mask)
{
    size_t digits = mask ? strspn(mask, "0123456789abcdefABCDEF") : 0;

    if (!digits || digits > 16 || mask[digits])
        return;
    uint64_t bits = strtoull(mask, NULL, 16);

    facts_set(host->facts, host_path(host, "%s.sys_admin", set),
              yes_or_no(bits >> CAP_SYS_ADMIN_BIT & 1));
    facts_set(host->facts, host_path(host, "%s.perfmon", set),
              yes_or_no(bits >> CAP_PERFMON_BIT & 1));
}

static bool maps_every_id(const char *map)
{
    char *rest;
    unsigned long long inside = strtoull(map, &rest, 10), outside = strtoull(rest, &rest, 10);

    return inside == 0 && outside == 0 && strtoull(rest, NULL, 10) == UINT32_MAX;
}

static void collect_user_namespace(struct host *host)
{
    const char *name = host_read_link(host, "/proc/self/ns/user");
    const char *map = host_read(host, "/proc/self/uid_map", NULL);
    bool nested = (name && !string_equal(name, INITIAL_USER_NAMESPACE)) ||
                  (map && *map && !maps_every_id(map));

    /* A kernel without user namespaces has neither file. */
    facts_set(host->facts, "user.namespace", nested ? "nested" : "initial");
}

static void collect_identity(struct host *host)
{
    const char *status =
        host_read(host, "/proc/self/status", WORDS("Uid", "Gid", "Groups", "CapEff", "CapBnd"));

    collect_id(host, "user.uid", host_field(host, status, "Uid"));
    collect_id(host, "user.gid", host_field(host, status, "Gid"));
    facts_set(host->facts, "user.groups", host_field(host, status, "Groups"));
    collect_capabilities(host, "user.effective", host_field(host, status, "CapEff"));
    collect_capabilities(host, "user.bounding", host_field(host, status, "CapBnd"));
    collect_user_namespace(host);

    const char *name =
        collect_account_name(host, "/etc/passwd", facts_count(host->facts, "user.uid"));

    facts_set(host->facts, "user.name", name ? name : collect_variable(host, "USER"));
}

static void collect_container(struct host *host)
{
    static const struct {
        const char *kind, *variable, *file;
    } signs[] = {
        {"apptainer", "APPTAINER_CONTAINER", "/.singularity.d"},
        {"apptainer", "SINGULARITY_CONTAINER"},
        {"enroot", "ENROOT_PID"},
        {"kubernetes", "KUBERNETES_SERVICE_HOST", "/run/secrets/kubernetes.io"},
        {"podman", NULL, "/run/.containerenv"},
        {"docker", NULL, "/.dockerenv"},
        {"container", "container"},
    };

    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if ((signs[i].variable && collect_variable(host, signs[i].variable)) ||
            (signs[i].file && host_exists(host, signs[i].file))) {
            facts_set(host->facts, "host.container", signs[i].kind);
            return;
        }
}

/* "Linux version RELEASE (builder@machine) ...": the rest matters only for gVisor's fixed date. */
static void collect_kernel(struct host *host)
{
    const char *version = host_read(host, "/proc/version", NULL);
    const char *release = host_read(host, "/proc/sys/kernel/osrelease", NULL);
    const char *prefix = "Linux version ";

    if (!release && version && string_starts(version, prefix))
        release = arena_strndup(&host->arena, version + strlen(prefix),
                                strcspn(version + strlen(prefix), " \n"));
    facts_set(host->facts, "host.kernel", release);
    if (version &&
        (strcasestr(version, "gvisor") || strstr(version, "Sun Jan 10 15:06:54 PST 2016")))
        facts_set(host->facts, "host.platform", "gvisor");
    else if (host_exists(host, "/dev/dxg") ||
             (release && strcasestr(release, "microsoft-standard")))
        facts_set(host->facts, "host.platform", "wsl");
    else if (host_exists(host, "/etc/nv_tegra_release"))
        facts_set(host->facts, "host.platform", "jetson");
}

static void collect_distribution(struct host *host)
{
    static const char *const families[] = {"debian", "ubuntu", "rhel", "fedora", "suse", "arch"};
    const char *ids = host_read(host, "/etc/os-release", WORDS("ID=", "ID_LIKE="));

    for (size_t i = 0; ids && i < COUNT_OF(families); i++)
        if (strstr(ids, families[i])) {
            facts_set(host->facts, "host.family", families[i]);
            return;
        }
}

static void collect_scheduler(struct host *host)
{
    static const struct {
        const char *name, *command, *file;
    } schedulers[] = {
        {"slurm", "srun", "/etc/slurm"},
        {"slurm", NULL, "/etc/slurm-llnl"},
        {"pbs", NULL, "/etc/pbs.conf"},
        {"lsf", "bsub", "/etc/lsf.conf"},
    };

    for (size_t i = 0; i < COUNT_OF(schedulers); i++)
        if (host_exists(host, schedulers[i].file) ||
            (schedulers[i].command && collect_command_path(host, schedulers[i].command))) {
            facts_set(host->facts, "host.scheduler", schedulers[i].name);
            return;
        }
}

/* A snapshot has no file system to ask, so it keeps the answer in a file. */
static void collect_storage(struct host *host)
{
    static const struct {
        unsigned long magic;
        const char *name;
    } kinds[] = {{0x6969, "NFS"},        {0x0BD00BD0, "Lustre"}, {0x47504653, "GPFS"},
                 {0x19830326, "BeeGFS"}, {0x00C36400, "CephFS"}, {0xFF534D42, "CIFS"}};
    const char *path = "/proc/self/cwd.storage";
    const char *name = host->live ? NULL : host_read(host, path, NULL);
    struct statfs status;

    if (host->live && statfs(".", &status) == 0)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if ((uint32_t)status.f_type == kinds[i].magic)
                name = kinds[i].name;
    if (name && *name) {
        facts_set(host->facts, "host.storage", name);
        host_save(host, path, name, strlen(name));
    }
}

void collect_process(struct host *host)
{
    collect_environment(host);
    collect_identity(host);
    collect_container(host);
    collect_kernel(host);
    collect_distribution(host);
    collect_scheduler(host);
    collect_storage(host);
    /* A snapshot of /proc, /sys, /dev and /etc alone says nothing about libraries. */
    facts_set(host->facts, "host.libraries", host_exists(host, "/usr") ? "seen" : NULL);
}
