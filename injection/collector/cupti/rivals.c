#include "injection/collector/cupti/rivals.h"

#include <link.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "injection/collector/cupti/api.h"

/* Those that are loaded only to profile come before those that are part of a framework. */
static const struct {
    const char *part_of_path, *name;
} profilers[] = {
    {"/libproton.", "probably Proton"},
    {"/cupti/cupti.", "probably cupti-python"},
    {"/libtorch_cpu.", "probably torch.profiler"},
    {"/xla_cuda_plugin.", "probably JAX's profiler"},
    {"/libtensorflow_", "probably TensorFlow's profiler"},
};

static _Atomic int64_t refused_ns;

static int path_contains(struct dl_phdr_info *object, size_t size, void *part)
{
    (void)size;
    return strstr(object->dlpi_name, part) != NULL;
}

const char *rivals_suspect(void)
{
    for (size_t i = 0; i < COUNT_OF(profilers); i++)
        if (dl_iterate_phdr(path_contains, (void *)profilers[i].part_of_path))
            return profilers[i].name;
    return "unidentified";
}

void rivals_check_thread(void)
{
    if (cupti.cuptiGetLastError() == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && !refused_ns)
        refused_ns = clock_wall_ns();
}

int64_t rivals_refused_ns(void)
{
    return refused_ns;
}
