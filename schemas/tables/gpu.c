#include "schemas/tables/gpu.h"

#include <ctype.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"

enum { KEY_BYTES = 64 };

const struct gpu gpu_table[] = {
#define GPU(...) {__VA_ARGS__},
#include "schemas/tables/gpus.def"
#undef GPU
};

const size_t gpu_count = COUNT_OF(gpu_table);

/* From Nsight Compute reports and the CUDA Best Practices Guide's table of throughputs. */
/* clang-format off */
static const struct gpu_rates rates[] = {
    /* sm issue fp32 imul logic fp64 special ld/st  L1  lines from L2 slice tensor */
    { 75,  4,    64,  64,  64,   2,  16,     0.5F, 0.5F, 4,    32,    32,    512},
    { 80,  4,    64,  64,  64,  32,  16,     1,    1,    4,    64,    64,   1024},
    { 86,  4,   128,  64,  64,   2,  16,     0.5F, 1,    4,    32,    32,    512},
    { 89,  4,   128,  64,  64,   2,  16,     0.5F, 1,    4,    32,    64,    512},
    { 90,  4,   128,  64,  64,  64,  16,     1,    1,    4,   128,    64,   2048},
    {100,  4,   128,  64,  64,  64,  16,     0,    1,    0,     0,     0,   4096},
    {120,  4,   128,  64,   0,   2,  16,     0,    1,    0,     0,     0,    512},
};
/* clang-format on */

/* Reduces a name to the letters and digits that tell GPUs apart. */
static void make_key(char key[KEY_BYTES], const char *name, size_t length)
{
    static const char *const fillers[] = {"nvidia", "geforce", "tesla", "gpu"};
    size_t used = 0;

    for (size_t i = 0; i < length && used + 1 < KEY_BYTES; i++)
        if (isalnum((unsigned char)name[i]))
            key[used++] = (char)tolower((unsigned char)name[i]);
    key[used] = '\0';
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        char *found = strstr(key, fillers[i]);
        const char *rest = found ? found + strlen(fillers[i]) : NULL;

        if (found)
            memmove(found, rest, strlen(rest) + 1);
    }
}

static bool list_has_key(const char *names, const char *wanted)
{
    while (*names) {
        size_t length = strcspn(names, ",");
        char key[KEY_BYTES];

        make_key(key, names, length);
        if (strcmp(key, wanted) == 0)
            return true;
        names += length + strspn(names + length, ",");
    }
    return false;
}

const struct gpu *gpu_find(const char *name, struct error *err)
{
    char wanted[KEY_BYTES];
    struct text known = {0};

    make_key(wanted, name, strlen(name));
    for (const struct gpu *gpu = gpu_table; gpu < gpu_table + gpu_count; gpu++)
        if (list_has_key(gpu->name, wanted) || list_has_key(gpu->other_names, wanted))
            return gpu;
    for (size_t i = 0; i < gpu_count; i++)
        text_printf(&known, "%s%s", i ? ", " : "", gpu_table[i].name);
    error_format(err, "no GPU is called \"%.60s\"; there are %s", name, text_string(&known));
    text_free(&known);
    return NULL;
}

const struct gpu *gpu_of_arch(unsigned arch)
{
    const struct gpu *nearest = gpu_table;

    for (const struct gpu *gpu = gpu_table; gpu < gpu_table + gpu_count; gpu++)
        if (gpu->arch <= arch && gpu->arch > nearest->arch)
            nearest = gpu;
    return nearest;
}

const struct gpu *gpu_of_device(const char *name, unsigned arch)
{
    if (!string_starts(name, GPU_SIMULATED_PREFIX))
        return gpu_find(name, NULL);
    return gpu_find(name + strlen(GPU_SIMULATED_PREFIX), NULL) ?: gpu_of_arch(arch);
}

const struct gpu_rates *gpu_rates_of_arch(unsigned arch)
{
    const struct gpu_rates *nearest = NULL;

    for (size_t i = 0; i < COUNT_OF(rates) && rates[i].arch <= arch; i++)
        nearest = &rates[i];
    return nearest;
}
