/*
 * The CPU time from a kernel's machine code to something that can run, by the kernel's length.
 *
 *     bench_preparation CUBIN...
 *
 * The target builds long_*.cubin beside it, which show how the time grows.
 */
#include <stdio.h>

#include "base/array.h"
#include "isa/isa.h"
#include "tests/bench/simulator/common.h"

struct preparation {
    size_t instructions;
    double seconds;
};

static ARRAY(struct preparation) preparations;

static void prepare_all(const char *path)
{
    struct loaded_cubin cubin = cubin_load(path);

    for (size_t i = 0; i < cubin.code->kernel_count; i++) {
        double start = seconds(CLOCK_THREAD_CPUTIME_ID);

        if (!sim_kernel_can_run(sim_module_kernel(cubin.module, i), false, NULL))
            continue;

        double taken = seconds(CLOCK_THREAD_CPUTIME_ID) - start;
        size_t bytes =
            cubin.code->section(cubin.code, cubin.code->kernels[i].section, NULL)->code.size;

        if (!array_push(&preparations, (struct preparation){bytes / ISA_INSTRUCTION_BYTES, taken}))
            fail("out of memory");
    }
    cubin_unload(&cubin);
}

static void print_lengths(size_t from, size_t to)
{
    struct preparation sum = {0};
    size_t kernels = 0;

    array_each (each, &preparations)
        if (each->instructions >= from && each->instructions < to) {
            kernels++;
            sum.instructions += each->instructions;
            sum.seconds += each->seconds;
        }
    if (kernels)
        printf("%7zu to %7zu %8zu %10.2f %10.2f\n", from, to, kernels, 1e3 * sum.seconds / kernels,
               1e6 * sum.seconds / sum.instructions);
}

static int compare_seconds(const void *a, const void *b)
{
    return COMPARE(((const struct preparation *)a)->seconds,
                   ((const struct preparation *)b)->seconds);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        prepare_all(argv[i]);
    if (!preparations.count)
        fail("name cubins with kernels that can run");
    puts("      instructions  kernels    ms each   µs/instr");
    for (size_t from = 16; from < MIB; from *= 4)
        print_lengths(from, 4 * from);
    qsort(preparations.items, preparations.count, sizeof *preparations.items, compare_seconds);
    printf("median: %.2f ms\n", 1e3 * preparations.items[preparations.count / 2].seconds);
    array_free(&preparations);
    return 0;
}
