#include "profiler/commands/target.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "schemas/store/store.h"

enum { SNIFFED_BYTES = 512 };

/* Reports may have any name, so these list what is refused and not what is allowed. */
/* clang-format off */
static const char *const source_names[] = {
    "*.[chfmrs]", "*.cc", "*.[ch]pp", "*.[ch]xx", "*.c++", "*.hh", "*.cu", "*.cu[hf]", "*.in[cl]",
    "*.ptx", "*.ll", "*.mlir", "*.cl", "*.hip", "*.f[09][0358]", "*.py", "*.pyx", "*.ipynb", "*.jl",
    "*.rs", "*.go", "*.java", "*.[jt]s", "*.lua", "*.pl", "*.rb", "*.sh", "*.bash", "*.sbatch",
    "*.slurm", "*.cmake", "*.mk", "*.toml", "*.yaml", "*.yml", "*.ini", "*.cfg", ".*rc",
    "*makefile", "cmakelists.txt", "dockerfile", "requirements.txt", "readme*",
};
/* clang-format on */
static const char *const source_openings[] = {"#!", "#include", "#define", "#pragma",
                                              "//", "/*",       "import ", "__global__"};

/* What the file is, if it cannot be an earlier report; else NULL. */
static const char *kind_to_spare(const char *path)
{
    char opening[SNIFFED_BYTES + 1] = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, opening, SNIFFED_BYTES);

    if (descriptor >= 0)
        close(descriptor);
    if (length > 0 && memchr(opening, '\0', (size_t)length))
        return "a program or another binary file";
    for (size_t i = 0; i < COUNT_OF(source_names); i++)
        if (fnmatch(source_names[i], path_name(path), FNM_CASEFOLD) == 0)
            return "a source file";
    for (size_t i = 0; i < COUNT_OF(source_openings); i++)
        if (string_starts(opening, source_openings[i]))
            return "a source file";
    return NULL;
}

bool target_is_safe(const char *path, struct operands inputs, struct error *err)
{
    struct stat target, input;

    if (!path || stat(path, &target) != 0 || !S_ISREG(target.st_mode))
        return true;
    /* `-o` names the profile in `run` and the report here, which invites a slip. */
    if (store_recognizes(path))
        return error_set(err, "%s is a profile, and -o would overwrite it with the report", path);
    for (size_t i = 0; i < inputs.count; i++)
        if (stat(inputs.items[i], &input) == 0 && input.st_dev == target.st_dev &&
            input.st_ino == target.st_ino)
            return error_set(err, "%s is one of the inputs, and -o would overwrite it", path);

    char resolved[PATH_MAX];
    const char *kind = target.st_size ? kind_to_spare(realpath(path, resolved) ?: path) : NULL;

    return !kind || error_set(err, "%s is %s, and -o would overwrite it", path, kind);
}

int target_format(const char *path, int asked, const char *const *formats)
{
    const char *dot = path ? strrchr(path_name(path), '.') : NULL;
    const char *extension = dot ? dot + 1 : "";

    if (asked != FORMAT_UNSET)
        return asked;
    if (strcasecmp(extension, "md") == 0)
        extension = "markdown";
    if (strcasecmp(extension, "htm") == 0)
        extension = "html";
    for (int i = 0; formats[i]; i++)
        if (strcasecmp(extension, formats[i]) == 0)
            return i;
    return 0;
}
