/* overhead-launches COUNT: launches empty kernels, and prints what that cost this thread. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "injection/gpu/driver.h"

/* Past the last sampled launch of each shape. */
enum { SHAPES = 16, WARM_UP_LAUNCHES = 100 * SHAPES };

static const char ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                          ".visible .entry _Z18vectorized_kernelILi4EfEvPT0_()\n{\n\tret;\n}\n";

static bool launch(CUfunction kernel, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        if (driver.cuLaunchKernel(kernel, 1 + i % SHAPES, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL))
            return false;
    return driver.cuCtxSynchronize() == CUDA_SUCCESS;
}

/* getrusage would count the parent's memory too, from before the exec. */
static long peak_memory_kib(void)
{
    struct text status = {0};

    file_read("/proc/self/status", MIB, &status, NULL);
    const char *line = strstr(text_string(&status), "VmHWM:");
    long kib = line ? strtol(line + strlen("VmHWM:"), NULL, 10) : -1;

    text_free(&status);
    return kib;
}

int main(int count, char **words)
{
    uint64_t launches;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;

    if (count != 2 || !string_to_count(words[1], &launches) || launches <= WARM_UP_LAUNCHES ||
        !driver_load(NULL, NULL) || driver.cuInit(0) ||
        driver.cuDevicePrimaryCtxRetain(&context, 0) || driver.cuCtxSetCurrent(context) ||
        driver.cuModuleLoadData(&module, ptx) ||
        driver.cuModuleGetFunction(&kernel, module, "_Z18vectorized_kernelILi4EfEvPT0_") ||
        !launch(kernel, WARM_UP_LAUNCHES))
        return EXIT_FAILURE;
    launches -= WARM_UP_LAUNCHES;

    int64_t wall_ns = clock_monotonic_ns(), thread_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    if (!launch(kernel, launches))
        return EXIT_FAILURE;
    thread_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - thread_ns;
    wall_ns = clock_monotonic_ns() - wall_ns;
    printf("%.1f %.1f %ld\n", (double)thread_ns / (double)launches,
           (double)wall_ns / (double)launches, peak_memory_kib());
    return EXIT_SUCCESS;
}
