#include "tests/unit/simulator/ops/compiled.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/array.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "injection/bridge/machine_code.h"
#include "simulator/lanes/lanes.h"

#define MAX_REGISTERS "32" /* so that long kernels spill */

struct kept_trial {
    struct trial trial;
    bool is_rejected; /* by ptxas, for the architecture in hand */
};

static ARRAY(struct kept_trial) trials;
static struct arena copies;

void remember(const struct trial *trial)
{
    struct trial copy = {arena_strdup(&copies, trial->source), trial->threads,
                         arena_copy(&copies, trial->before, trial->bytes),
                         arena_copy(&copies, trial->after, trial->bytes), trial->bytes};

    assert_true(array_push(&trials, (struct kept_trial){copy}));
}

struct sim_result run_kernel(struct sim_kernel *kernel, unsigned threads, void *data, size_t bytes,
                             bool addresses_only)
{
    const uint64_t address = DATA_ADDRESS;
    struct sim_launch launch = {.grid = {1, 1, 1},
                                .block = {threads, 1, 1},
                                .parameters = &address,
                                .memory = sim_memory_create(),
                                .threads = 1,
                                .addresses_only = addresses_only,
                                .instruction_budget = 100000000};
    struct sim_result result;

    assert_true(sim_memory_map(launch.memory, address, data, bytes));
    sim_run(kernel, &launch, &result);
    sim_memory_free(launch.memory);
    return result;
}

/* ---- Compiling ---- */

/* Trials with one source share the first one's kernel. */
static size_t first_alike(size_t index)
{
    size_t first = 0;

    while (strcmp(trials.items[first].trial.source, trials.items[index].trial.source) != 0)
        first++;
    return first;
}

/* Each trial takes one line, after the header's. */
static void write_module(const char *path, const char *target)
{
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fprintf(file, ".version 9.0 .target %s .address_size 64\n", target);
    for (size_t i = 0; i < trials.count; i++) {
        const char *source = trials.items[i].trial.source, *name = strstr(source, ".entry k(");

        for (const char *at = source; *at && !trials.items[i].is_rejected && first_alike(i) == i;
             at++)
            if (at == name + strlen(".entry k"))
                fprintf(file, "%zu(", i);
            else
                fputc(*at == '\n' ? ' ' : *at, file);
        fputc('\n', file);
    }
    assert_int_equal(fclose(file), 0);
}

/* False if ptxas rejects some trials, which are then marked. */
static bool try_compiling(const char *ptx, const char *cubin, const char *target)
{
    const char *const argv[] = {
        "sh", "-c",  "\"$@\" 2>&1",   "sh",          PTXAS, "-w", "-arch", target,
        "-o", cubin, "-maxrregcount", MAX_REGISTERS, ptx,   NULL};
    struct child_result result;
    bool is_explained = false;

    write_module(ptx, target);
    assert_true(child_run(argv, NULL, 600 * SECOND_NS, &result, NULL));
    for (const char *at = text_string(&result.output); (at = strstr(at, ", line ")); at++) {
        size_t index = strtoul(at + strlen(", line "), NULL, 10) - 2;

        is_explained |= index < trials.count;
        if (index < trials.count)
            trials.items[index].is_rejected = true;
    }
    if (result.exit_code && !is_explained)
        fail_msg("ptxas for %s: %s", target, text_string(&result.output));
    text_free(&result.output);
    return !result.exit_code;
}

/* ---- Comparing ---- */

static bool is_nan_of_any_width(uint64_t bits, const char *source)
{
    if (strstr(source, "f64") && isnan(double_from_bits(bits)))
        return true;
    if (strstr(source, "16") && bits <= UINT16_MAX && (bits & 0x7fff) > 0x7c00)
        return true;
    return strstr(source, "f32") && bits <= UINT32_MAX && isnan(float_from_bits(bits));
}

/*
 * PTX leaves open a NaN's bits, the last bits of an approximation, and whether a result that only
 * rounding makes normal is flushed.
 */
static bool is_close(uint64_t a, uint64_t b, const char *source)
{
    if (is_nan_of_any_width(a, source) && is_nan_of_any_width(b, source))
        return true;
    if (strstr(source, ".ftz") && (a ^ b) == float_to_bits(FLT_MIN) && !(MIN(a, b) << 33))
        return true;
    if (!strstr(source, ".approx") && !strstr(source, ".full"))
        return false;
    if (strstr(source, "f64"))
        return fabs(double_from_bits(a) - double_from_bits(b)) <= 1e-6 * fabs(double_from_bits(b));
    return fabsf(float_from_bits(a) - float_from_bits(b)) <=
           1e-6F * MAX(fabsf(float_from_bits(b)), 1);
}

static bool has_same_results(const struct trial *trial, const uint64_t *got, const char *target)
{
    const uint64_t *expected = trial->after;

    for (size_t i = 0; i < trial->bytes / sizeof *got; i++)
        if (got[i] != expected[i] && !is_close(got[i], expected[i], trial->source)) {
            print_error("%s: pair of words %zu is %#lx, not %#lx, after %#lx %#lx %#lx %#lx: %s\n",
                        target, i, got[i], expected[i], got[i - MIN(i, 4)], got[i - MIN(i, 3)],
                        got[i - MIN(i, 2)], got[i - MIN(i, 1)], trial->source);
            return false;
        }
    return true;
}

static bool repeat(const struct trial *trial, struct sim_kernel *kernel, const char *target)
{
    void *data = arena_copy(&copies, trial->before, trial->bytes);
    struct sim_result whole = run_kernel(kernel, trial->threads, data, trial->bytes, false);
    bool agrees = whole.outcome == SIM_FINISHED && has_same_results(trial, data, target);
    struct sim_result sliced = run_kernel(
        kernel, trial->threads, memcpy(data, trial->before, trial->bytes), trial->bytes, true);

    if (whole.outcome != SIM_FINISHED) {
        print_error("%s: %s: %s\n", target, whole.message.message, trial->source);
    } else if (memcmp(whole.totals, sliced.totals, sizeof whole.totals) != 0) {
        print_error("%s: other counts when sliced (%s): %s\n", target, sliced.message.message,
                    trial->source);
        agrees = false;
    }
    sim_result_free(&whole);
    sim_result_free(&sliced);
    return agrees;
}

/* Returns how many trials disagree. */
static size_t repeat_for(const char *target)
{
    const char *ptx = unit_path("trials.ptx"), *path = unit_path("trials.cubin");
    struct text cubin = {0};
    size_t repeated = 0, disagreeing = 0;

    array_each (kept, &trials)
        kept->is_rejected = false;
    while (!try_compiling(ptx, path, target))
        continue;
    assert_true(file_read(path, GIB, &cubin, NULL));

    struct sim_machine_code *code = machine_code_open(cubin.data, cubin.length, NULL);
    struct sim_module *module = sim_module_load_machine_code(code, NULL);

    for (size_t i = 0; i < trials.count; i++) {
        struct sim_kernel *kernel =
            sim_module_find_kernel(module, arena_printf(&copies, "k%zu", first_alike(i)));

        repeated += kernel != NULL;
        disagreeing += kernel && !repeat(&trials.items[i].trial, kernel, target);
    }
    print_message("%s: %zu of %zu launches repeated\n", target, repeated, trials.count);
    assert_true(repeated > 0);
    sim_module_free(module);
    machine_code_close(code);
    text_free(&cubin);
    return disagreeing;
}

void machine_code_gives_the_same(void **state)
{
    static const char *const targets[] = {"sm_75",  "sm_80",   "sm_86",
                                          "sm_90a", "sm_100a", "sm_120a"};
    size_t disagreeing = 0;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        disagreeing += repeat_for(targets[i]);
    array_free(&trials);
    arena_free(&copies);
    assert_int_equal(disagreeing, 0);
}
