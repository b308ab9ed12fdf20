/*
 * The simulator's speed on kernels of tests/hardware, beside the same algorithms in scalar C.
 *
 *     bench_simulator [NAME [best|portable]]
 *
 * Each figure is the best of 15 runs. One-thread figures are CPU time, so they hold on a busy
 * machine; the second core's gain is wall-clock time, and needs a quiet one.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/bench/simulator/common.h"
#include "tests/bench/simulator/scalar.h"

#define RUNS 15
#define GEMM_ROWS 256

static const struct benchmark {
    const char *name;
    unsigned size; /* of the square matrices */
    uint32_t grid[2], block[2];
    scalar_gemm *scalar; /* NULL for a transposition */
} benchmarks[] = {
    {"gemm_tile", GEMM_SIZE, {64, GEMM_ROWS / 32}, {32, 32}, scalar_gemm_tile},
    {"gemm_patch", GEMM_SIZE, {32, GEMM_ROWS / 64}, {64, 1}, scalar_gemm_patch},
    {"transpose_conflict", 8192, {256, 256}, {32, 8}},
    {"transpose_padded", 8192, {256, 256}, {32, 8}},
    {"transpose_direct", 4096, {128, 256}, {32, 16}},
};

static const char *const vector_names[SIM_VECTORS_COUNT] = {"best", "portable"};

struct timing {
    double cpu_seconds, wall_seconds;
    uint64_t instructions;
};

/* Small whole numbers, so that sums are exact however they are rounded. */
static float *make_matrix(struct sim_memory *memory, size_t bytes, uint32_t seed)
{
    float *matrix = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (matrix == MAP_FAILED || !sim_memory_map(memory, (uintptr_t)matrix, matrix, bytes))
        fail("out of memory");
    madvise(matrix, bytes, MADV_HUGEPAGE);
    for (size_t i = 0; i < bytes / sizeof *matrix; i++) {
        seed = seed * 1664525 + 1013904223;
        matrix[i] = (float)(seed >> 29);
    }
    return matrix;
}

static struct timing time_launch(struct sim_kernel *kernel, const struct sim_launch *launch)
{
    struct timing best = {1e9, 1e9};

    for (int run = 0; run < RUNS; run++) {
        double cpu = seconds(CLOCK_PROCESS_CPUTIME_ID), wall = seconds(CLOCK_MONOTONIC);
        struct sim_result result;

        if (!sim_run(kernel, launch, &result))
            fail(result.message.message);
        cpu = seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
        wall = seconds(CLOCK_MONOTONIC) - wall;
        best = (struct timing){MIN(best.cpu_seconds, cpu), MIN(best.wall_seconds, wall),
                               result.warp_instructions};
        sim_result_free(&result);
    }
    return best;
}

static double time_scalar(scalar_gemm *gemm, const float *a, const float *b, float *c)
{
    double best = 1e9;

    for (int run = 0; run < RUNS; run++) {
        double start = seconds(CLOCK_PROCESS_CPUTIME_ID);

        gemm(a, b, c, GEMM_ROWS);

        double taken = seconds(CLOCK_PROCESS_CPUTIME_ID) - start;

        best = MIN(best, taken);
    }
    return best;
}

/* What an RTX 3080's L2 adds to a launch without one, and the time of a whole sampled launch. */
static void print_cache_cost(struct sim_kernel *kernel, struct sim_launch launch,
                             struct timing plain)
{
    launch.l2_bytes = 5 * MIB;
    launch.multiprocessors = 68;
    launch.blocks_per_multiprocessor = MIN(1536 / (launch.block[0] * launch.block[1]), 16);
    printf(" %+7.0f%%", 100 * (time_launch(kernel, &launch).cpu_seconds / plain.cpu_seconds - 1));
    launch.sample_blocks = 32;
    printf(" %7.1f ms", 1e3 * time_launch(kernel, &launch).cpu_seconds);
}

static void check_transposed(const float *in, const float *out, size_t size)
{
    for (size_t y = 0; y < size; y += 7)
        for (size_t x = 0; x < size; x++)
            if (out[x * size + y] != in[y * size + x])
                fail("the transposition is wrong");
}

static void run_benchmark(const struct benchmark *benchmark, enum sim_vectors vectors)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s.cubin", CUBIN_DIRECTORY, benchmark->name);

    struct loaded_cubin cubin = cubin_load(path);
    struct sim_module *module = cubin.module;
    struct sim_memory *memory = sim_memory_create();
    size_t bytes = sizeof(float) * benchmark->size * benchmark->size;
    unsigned count = benchmark->scalar ? 4 : 2;
    float *matrices[4]; /* a, b, and c twice over; or input and output */
    struct sim_launch launch = {
        .grid = {benchmark->grid[0], benchmark->grid[1], 1},
        .block = {benchmark->block[0], benchmark->block[1], 1},
        .parameters = matrices,
        .memory = memory,
        .threads = 1,
        .vectors = vectors,
    };

    for (unsigned i = 0; i < count; i++)
        matrices[i] = make_matrix(memory, bytes, MIN(i, 2));

    struct timing one = time_launch(sim_module_kernel(module, 0), &launch);

    printf("%-19s %-9s %7.3f s %9.0f", benchmark->name, vector_names[vectors], one.cpu_seconds,
           one.instructions / one.cpu_seconds / 1e6);
    if (benchmark->scalar) {
        double scalar = time_scalar(benchmark->scalar, matrices[0], matrices[1], matrices[3]);
        double multiply_adds = (double)GEMM_ROWS * GEMM_SIZE * GEMM_SIZE;

        if (memcmp((void *)matrices[2], (void *)matrices[3], bytes) != 0)
            fail("the two products differ");
        printf(" %10.3f %9.3f %6.2fx", one.cpu_seconds / multiply_adds * 1e9,
               scalar / multiply_adds * 1e9, one.cpu_seconds / scalar);
    } else {
        check_transposed(matrices[0], matrices[1], benchmark->size);
        printf(" %28s", "");
    }
    print_cache_cost(sim_module_kernel(module, 0), launch, one);
    launch.threads = 2;
    printf(" %9.2fx\n",
           one.wall_seconds / time_launch(sim_module_kernel(module, 0), &launch).wall_seconds);
    fflush(stdout);
    for (unsigned i = 0; i < count; i++)
        munmap(matrices[i], bytes);
    sim_memory_free(memory);
    cubin_unload(&cubin);
}

int main(int argc, char **argv)
{
    puts("kernel              vectors    one core  M warp     ns per multiply-add   ratio"
         "  with L2  32 blocks  second core\n"
         "                                         instr/s   simulated  scalar C");
    for (enum sim_vectors vectors = 0; vectors < SIM_VECTORS_COUNT; vectors++)
        for (size_t i = 0; i < COUNT_OF(benchmarks); i++)
            if ((argc < 2 || strstr(benchmarks[i].name, argv[1])) &&
                (argc < 3 ? vectors != SIM_VECTORS_PORTABLE
                          : string_equal(argv[2], vector_names[vectors])))
                run_benchmark(&benchmarks[i], vectors);
    return 0;
}
