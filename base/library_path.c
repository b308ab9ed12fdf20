#include "base/library_path.h"

#include <string.h>

#include "base/macros.h"

/* As in /opt/cuda-12.4/include or /apps/cuda/12.4/include, but not ~/cuda-kernels/include. */
static bool is_in_numbered_toolkit(const char *path)
{
    static const char mark[] = "/cuda";

    for (const char *at = path; (at = strcasestr(at, mark)); at++) {
        const char *after = at + strlen(mark);

        if (*after != '-' && *after != '/')
            continue;

        size_t version = strspn(after + 1, "0123456789.");

        if (memchr(after + 1, '.', version) &&
            strncmp(after + 1 + version, "/include/", strlen("/include/")) == 0)
            return true;
    }
    return false;
}

bool path_is_of_library(const char *path)
{
    static const char *const marks[] = {
        /* The toolkit, as nvcc and its installers name it. */
        "-linux/include/",
        "/bin/../include/",
        "/bin/..//include/",
        "/usr/local/cuda/include/",
        "/opt/cuda/include/",
        /* What a package manager installed. */
        "/usr/include/",
        "/site-packages/",
        "/dist-packages/",
        /* Template libraries, wherever they were checked out. */
        "include/cccl/",
        "include/cuda/std/",
        "cub/cub/",
        "include/cub/",
        "thrust/thrust/",
        "include/thrust/",
        "include/cute/",
        "include/cutlass/",
        "include/ATen/",
        "include/c10/",
    };

    if (!path)
        return false;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(path, marks[i]))
            return true;
    return is_in_numbered_toolkit(path);
}
