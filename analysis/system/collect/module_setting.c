/*
 * Reads the profiling option as modprobe would, and also the lines that were meant to set it and do
 * not. Each mention is setting.N.{file,line,value,fault}; setting.value and setting.file are the
 * one that wins, and setting.module is this host's name for the driver's module.
 */
#include "analysis/system/collect/collect.h"

#define OPTION "NVreg_RestrictProfilingToAdminUsers"
#define SPACES " \t"

enum { MOST_MENTIONS = 32 };

struct reader {
    struct host *host;
    int count;
    string_list modules; /* the names under which the driver is installed; none if unknown */
};

static bool resembles_option(const char *word)
{
    return strcasestr(word, "RestrictProf") || strcasestr(word, "ProfilingToAdmin") ||
           strcasestr(word, "ProfilingAdmin");
}

/* Debian and Ubuntu rename the module; the other modules of the driver do not take the option. */
static bool is_driver_module(const char *name)
{
    if (!string_starts(name, "nvidia"))
        return false;
    name += strlen("nvidia");
    if (*name != '-' && *name != '_')
        return !*name;
    return !line_has_word((char *)name,
                          WORDS("drm", "uvm", "modeset", "peer", "fs", "vgpu", "wmi"));
}

static void add_module(struct reader *reader, const char *path)
{
    const char *file = path_name(path);
    const char *name = arena_strndup(&reader->host->arena, file, strcspn(file, "."));

    if (name && is_driver_module(name) && strstr(file, ".ko") && host_exists(reader->host, path))
        (void)array_push(&reader->modules, name);
}

/* Where distributions, DKMS and NVIDIA's installer put the module. */
static void find_modules(struct reader *reader)
{
    static const char *const roots[] = {"/usr/lib/modules", "/lib/modules"};
    static const char *const places[] = {
        "updates",
        "updates/*",
        "extra",
        "extra/*",
        "extra/drivers/video",
        "kernel/nvidia*",
        "kernel/drivers/video",
        "kernel/drivers/video/nvidia*",
        "weak-updates",
        "weak-updates/*",
        "extramodules",
    };
    struct host *host = reader->host;
    const char *release = facts_get(host->facts, "host.kernel");

    for (size_t i = 0; i < COUNT_OF(roots) && !reader->modules.count; i++) {
        const char *own = host_path(host, "%s/%s", roots[i], release ? release : "");
        bool has_own = release && host_resolve(host, own);

        for (size_t j = 0; j < COUNT_OF(places); j++) {
            const char *pattern = host_path(host, "%s%s/nvidia*", has_own ? "" : "*/", places[j]);

            for (const char **path = host_find(host, has_own ? own : roots[i], pattern); *path;
                 path++)
                add_module(reader, *path);
        }
    }
    if (reader->modules.count)
        facts_set(host->facts, "setting.module", reader->modules.items[0]);
}

/* modprobe takes - and _ for the same. */
static bool same_module(const char *a, const char *b)
{
    while (*a && *b && (*a == *b || (strchr("-_", *a) && strchr("-_", *b))))
        a++, b++;
    return !*a && !*b;
}

/* Why an option for this module never reaches the driver; NULL if it does. */
static const char *module_fault(const struct reader *reader, const char *name,
                                const char *otherwise)
{
    if (!is_driver_module(name))
        return otherwise;
    array_each (module, &reader->modules)
        if (same_module(*module, name))
            return NULL;
    if (!reader->modules.count)
        return NULL;
    return host_path(reader->host, "this host's module is `%s`, and it has none named `%s`",
                     reader->modules.items[0], name);
}

/* `assignment` is NAME=VALUE, perhaps in quotes. `fault` is what is already known to be wrong. */
static void add_mention(struct reader *reader, const char *file, const char *line, char *assignment,
                        const char *fault)
{
    struct facts *facts = reader->host->facts;
    char *value = assignment + strspn(assignment, "\"");
    const char *name = strsep(&value, "=");
    uint64_t number = 0;

    if (value) {
        value += strspn(value, "\"");
        value[strcspn(value, "\"")] = '\0';
    }
    if (!fault && !string_equal(name, OPTION))
        fault = "the option is spelt " OPTION;
    if (!fault && !string_to_count(value, &number))
        fault = "the value must follow = directly, as a number";
    if (!fault) {
        facts_set(facts, "setting.value", number ? "1" : "0");
        facts_set(facts, "setting.file", file);
    }
    if (reader->count == MOST_MENTIONS)
        return;
    facts_set_item(facts, "setting", reader->count, "file", file);
    facts_set_item(facts, "setting", reader->count, "line", line);
    facts_set_item(facts, "setting", reader->count, "value", value);
    facts_set_item(facts, "setting", reader->count++, "fault", fault);
}

/* Web pages and editors add these, and the line then looks right. A comment may hold anything. */
static bool has_pasted_character(const char *line)
{
    while (*line && *line != '#' && !(*line & 0x80))
        line++;
    return *line & 0x80;
}

static void read_line(struct reader *reader, const char *file, const char *line, const char *fault)
{
    char *words = arena_strdup(&reader->host->arena, line), *position;
    int index = 0;

    if (!words || *line == '#')
        return;
    if (!fault && has_pasted_character(line))
        fault =
            "it holds a character that is not ASCII, such as a curly quote or an invisible space";
    for (char *word = strtok_r(words, SPACES, &position); word;
         word = strtok_r(NULL, SPACES, &position), index++) {
        if (!fault && index == 0 && !string_equal(word, "options"))
            fault = "the line must start with `options nvidia`";
        if (!fault && index == 1)
            fault = module_fault(reader, word, "the option belongs to the module nvidia");
        if (resembles_option(word))
            add_mention(reader, file, line, word, fault);
    }
}

static void read_file(struct reader *reader, const char *file, const char *fault)
{
    char *lines = host_read(reader->host, file, WORDS("nvidia", "NVreg", "Profiling"));

    for (char *joint = lines; joint && (joint = strstr(joint, "\\\n"));)
        joint[0] = joint[1] = ' ';
    if (!fault && !string_ends(file, ".conf"))
        fault = "modprobe reads only files whose names end in .conf";
    for (const char *line; (line = strsep(&lines, "\n"));)
        read_line(reader, file, line, fault);
}

struct configuration_file {
    const char *path;
    size_t priority;
};

static int by_name_then_priority(const void *first, const void *second)
{
    const struct configuration_file *a = first, *b = second;
    int order = strcmp(path_name(a->path), path_name(b->path));

    return order ? order : COMPARE(a->priority, b->priority);
}

/* Files are read in the order of their names, and of two with one name only the first counts. */
static void read_directories(struct reader *reader)
{
    static const char *const directories[] = {"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"};
    struct host *host = reader->host;
    ARRAY(struct configuration_file) files = {0};
    bool merged_usr = string_equal(host_resolve(host, "/lib"), "/usr/lib");
    const char *winner = "";

    for (size_t i = 0; i < COUNT_OF(directories) - merged_usr; i++)
        for (const char **path = host_find(host, directories[i], "modprobe.d/*"); *path; path++)
            (void)array_push(&files, (struct configuration_file){*path, i});
    array_sort(&files, by_name_then_priority);
    array_each (file, &files) {
        bool shadowed = string_equal(path_name(file->path), path_name(winner));

        if (shadowed)
            host_exists(host, winner); /* so that a snapshot keeps it, even if it is empty */
        else
            winner = file->path;
        read_file(reader, file->path, shadowed ? host_path(host, "%s hides it", winner) : NULL);
    }
    array_free(&files);
}

/* A kernel command line can hold credentials, so all but the driver's options are cut from it. */
static bool keep_driver_options(char *line, const void *context)
{
    char *end = line, *position;

    (void)context;
    for (char *word = strtok_r(line, SPACES, &position); word;
         word = strtok_r(NULL, SPACES, &position))
        if (resembles_option(word)) {
            if (end != line)
                *end++ = ' ';
            size_t length = strlen(word);

            end = (char *)memmove(end, word, length) + length;
        }
    *end = '\0';
    return end != line;
}

/* modprobe applies these last. */
static void read_kernel_command_line(struct reader *reader)
{
    const char *file = "/proc/cmdline";
    char *words = host_read_lines(reader->host, file, 64 * KIB, keep_driver_options, NULL);

    for (char *word; (word = strsep(&words, " \n")) && *word;) {
        const char *whole = host_path(reader->host, "%s", word);
        const char *module = strchr(word, '.') ? strsep(&word, ".") : "";

        add_mention(reader, file, whole, word,
                    module_fault(reader, module, "it must start with `nvidia.`"));
    }
}

void collect_module_setting(struct host *host)
{
    struct reader reader = {host};

    /* A container's own files configure nothing. */
    if (!facts_equal(host->facts, "driver.loaded", "yes") ||
        facts_get(host->facts, "host.container"))
        return;
    find_modules(&reader);
    read_directories(&reader);
    read_kernel_command_line(&reader);
    array_free(&reader.modules);
}
