#include "analysis/profile/author.h"

#include <string.h>

#include "analysis/profile/calls.h"
#include "base/library_path.h"
#include "base/text.h"

static bool has_name_of_library(const struct kernel_record *kernel)
{
    static const char *const beginnings[] = {
        "at::",        "at_cuda_detail::", "c10::",       "pytorch_flash::",
        "cub::",       "thrust::",         "cudnn",       "cublas",
        "cusparse",    "cusolver",         "nccl",        "nvjet_",
        "cutlass_",    "volta_",           "turing_",     "ampere_",
        "sm75_xmma",   "sm80_xmma",        "sm86_xmma",   "sm89_xmma",
        "sm90_xmma",   "triton_poi_",      "triton_per_", "triton_red_",
        "triton_tem_", "cutlass::Kernel",
    };
    const char *name = kernel->name ? kernel->name : "";

    if (string_starts(name, "void "))
        name += strlen("void ");
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (string_starts(name, beginnings[i]))
            return true;
    return false;
}

static const struct site_record *first_with_file(const struct site_record *sites, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sites[i].file)
            return &sites[i];
    return NULL;
}

static enum author author_of_file(const char *path, const struct kernel_record *kernel)
{
    if (path_is_of_library(path) || strstr(path, "/torchinductor_"))
        return AUTHOR_LIBRARY;
    if (!string_ends(path, ".py"))
        return AUTHOR_CUDA;
    /* Numba mangles names as C++ does. */
    return string_starts(kernel->mangled_name ?: "", "_Z") ? AUTHOR_NUMBA : AUTHOR_TRITON;
}

enum author author_of(const struct variant *variant, const struct site_record *site)
{
    const struct kernel_record *kernel = variant->kernel;
    struct arena scratch = {0};

    if (!site || !site->file)
        site = first_with_file(kernel->sites, kernel->site_count);
    if (!site && variant->launches)
        site = first_with_file(variant->launches->sites, variant->launches->site_count);

    const char *path = site ? place_of(site, &scratch).file : NULL;
    enum author author = has_name_of_library(kernel) ? AUTHOR_LIBRARY : AUTHOR_CUDA;

    /* With lines, only the user's own CUDA can overrule a library's name. */
    if (path && (author != AUTHOR_LIBRARY || string_ends(path, ".cu")))
        author = author_of_file(path, kernel);
    arena_free(&scratch);
    return author;
}
