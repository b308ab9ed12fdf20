/*
 * The CPU time from a kernel's machine code to something that can run, by the kernel's length.
 *
 *     bench_preparation [CUBIN...]
 *
 * Without cubins it shows how the time grows, on kernels longer than ptxas cares to make.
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

static void prepare_all(const struct sim_machine_code *code, struct sim_module *module)
{
    for (size_t i = 0; i < code->kernel_count; i++) {
        double start = seconds(CLOCK_THREAD_CPUTIME_ID);

        if (!sim_kernel_can_run(sim_module_kernel(module, i), false, NULL))
            continue;

        double taken = seconds(CLOCK_THREAD_CPUTIME_ID) - start;
        size_t bytes = code->section(code, code->kernels[i].section, NULL)->code.size;

        if (!array_push(&preparations, (struct preparation){bytes / ISA_INSTRUCTION_BYTES, taken}))
            fail("out of memory");
    }
}

/* Repeats all that comes before the kernel's EXIT. */
static void prepare_lengthened(size_t instructions)
{
    struct loaded_cubin cubin = cubin_load(CUBIN_DIRECTORY "/step.cubin");
    const struct sim_machine_code *code = cubin.code;
    struct sim_relocatable *text =
        (struct sim_relocatable *)&code->section(code, code->kernels->section, NULL)->code;
    struct text longer = {0};
    size_t body = 0;

    while (isa_peek(code->arch, text->bytes + body) != OP_EXIT)
        body += ISA_INSTRUCTION_BYTES;
    while (longer.length < instructions * ISA_INSTRUCTION_BYTES)
        text_append(&longer, (const char *)text->bytes, body);
    text_append(&longer, (const char *)text->bytes, text->size);
    *text = (struct sim_relocatable){(const uint8_t *)longer.data, longer.length};
    prepare_all(code, cubin.module);
    cubin_unload(&cubin);
    text_free(&longer);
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
    for (size_t instructions = 800; argc == 1 && instructions < 300000; instructions *= 4)
        prepare_lengthened(instructions);
    for (int i = 1; i < argc; i++) {
        struct loaded_cubin cubin = cubin_load(argv[i]);

        prepare_all(cubin.code, cubin.module);
        cubin_unload(&cubin);
    }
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
