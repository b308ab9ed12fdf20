/*
 * overhead-launches COUNT: launches a small kernel. Prints this thread's CPU time for a launch in
 * the fastest batch and over all batches, the wall time for a launch, and the peak memory.
 */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "injection/gpu/driver.h"

/* Past the last sampled launch of each shape. */
enum { THREADS = 32, SHAPES = 16, WARM_UP_LAUNCHES = 100 * SHAPES };
/* A batch fills several of CUPTI's buffers, and is short enough to pass undisturbed. */
enum { BATCH_LAUNCHES = 20000 };

#define KERNEL "_Z4copyPfPKfi"

/* Each launch is told apart by its arguments, all three of which reach an address. */
static const char ptx[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry " KERNEL "(.param .u64 to, .param .u64 from, .param .u32 count)\n{\n"
    ".reg .pred %past; .reg .u32 %i, %count, %word; .reg .u64 %to, %from, %offset;\n"
    "ld.param.u64 %to, [to]; ld.param.u64 %from, [from]; ld.param.u32 %count, [count];\n"
    "mov.u32 %i, %tid.x; setp.ge.u32 %past, %i, %count; @%past ret;\n"
    "mul.wide.u32 %offset, %i, 4; add.u64 %to, %to, %offset; add.u64 %from, %from, %offset;\n"
    "ld.global.u32 %word, [%from]; st.global.u32 [%to], %word; ret;\n}\n";

static CUdeviceptr to, from;

static bool launch(CUfunction kernel, uint64_t count)
{
    int words = THREADS;
    void *arguments[] = {&to, &from, &words};

    for (uint64_t i = 0; i < count; i++)
        if (driver.cuLaunchKernel(kernel, 1 + i % SHAPES, 1, 1, THREADS, 1, 1, 0, NULL, arguments,
                                  NULL))
            return false;
    return driver.cuCtxSynchronize() == CUDA_SUCCESS;
}

/* The collector allocates nothing, so its table of the driver lacks this. */
static bool allocate(CUdeviceptr *buffer)
{
    void *library = dlopen(driver.path, RTLD_NOW);
    __typeof__(cuMemAlloc) *allocate_bytes = library ? dlsym(library, "cuMemAlloc_v2") : NULL;

    return allocate_bytes && allocate_bytes(buffer, THREADS * sizeof(float)) == CUDA_SUCCESS;
}

/* False if a launch fails. */
static bool time_batches(CUfunction kernel, uint64_t count, double *fastest_ns)
{
    *fastest_ns = INFINITY;
    for (uint64_t done = 0; done < count; done += BATCH_LAUNCHES) {
        uint64_t size = MIN(count - done, BATCH_LAUNCHES);
        int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

        if (!launch(kernel, size))
            return false;

        double each_ns = (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) / (double)size;

        *fastest_ns = MIN(*fastest_ns, each_ns);
    }
    return true;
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
        driver.cuModuleGetFunction(&kernel, module, KERNEL) || !allocate(&to) || !allocate(&from) ||
        !launch(kernel, WARM_UP_LAUNCHES))
        return EXIT_FAILURE;
    launches -= WARM_UP_LAUNCHES;

    int64_t wall_ns = clock_monotonic_ns(), thread_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

    double fastest_ns;

    if (!time_batches(kernel, launches, &fastest_ns))
        return EXIT_FAILURE;
    thread_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - thread_ns;
    wall_ns = clock_monotonic_ns() - wall_ns;
    printf("%.1f %.1f %.1f %ld\n", fastest_ns, (double)thread_ns / (double)launches,
           (double)wall_ns / (double)launches, peak_memory_kib());
    return EXIT_SUCCESS;
}
