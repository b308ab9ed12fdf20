#include "profiler/commands/target.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "schemas/store/store.h"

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
    return true;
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
