#include "tests/unit/simulator/ops/bench.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/text.h"

#define RANDOM_SAMPLES 2000

struct sim_result run_with_functions(const char *functions, const char *body, unsigned threads,
                                     void *data, size_t bytes)
{
    static const char header[] = ".version 8.8\n.target sm_120a\n.address_size 64\n";
    struct text ptx = {0};
    struct arena arena = {0};
    struct error err;

    text_printf(&ptx,
                "%s%s .entry k(.param .u64 data) {\n"
                ".reg .b64 base; .reg .b32 id; .shared .align 128 .b8 tile[4096];\n"
                "ld.param.u64 base, [data]; mov.u32 id, %%tid.x;\n%s\nret; }",
                header, functions, body);

    const struct trial trial = {ptx.data + strlen(header), threads, arena_copy(&arena, data, bytes),
                                data, bytes};
    struct sim_module *module = sim_module_load(ptx.data, ptx.length, &err);

    if (!module)
        fail_msg("%s", err.message);

    struct sim_result result =
        run_kernel(sim_module_kernel(module, 0), threads, data, bytes, false);

    if (result.outcome == SIM_FINISHED)
        remember(&trial);
    sim_module_free(module);
    arena_free(&arena);
    text_free(&ptx);
    return result;
}

struct sim_result run_block(const char *body, unsigned threads, void *data, size_t bytes)
{
    return run_with_functions("", body, threads, data, bytes);
}

void run_to_end(const char *body, unsigned threads, void *data, size_t bytes)
{
    struct sim_result result = run_block(body, threads, data, bytes);

    if (result.outcome != SIM_FINISHED)
        fail_msg("%s", result.message.message);
    sim_result_free(&result);
}

void evaluate(const char *statements, struct sample *samples, size_t count)
{
    struct text body = {0};

    text_add(&body, ".reg .b64 A, B, C, D, E, at, wide; .reg .b32 a, b, c, d, e;"
                    ".reg .b16 ah, bh, ch, dh, eh; .reg .pred p, q, past;\n");
    text_printf(&body,
                "next: setp.ge.u32 past, id, %zu; @past ret; mad.wide.u32 at, id, %zu, base;",
                count, sizeof *samples);
    for (int i = 0; i < 4; i++)
        text_printf(&body, "ld.global.u64 %c, [at+%d]; cvt.u32.u64 %c, %c; cvt.u16.u32 %ch, %c;\n",
                    "ABCE"[i], 8 * i, "abce"[i], "ABCE"[i], "abce"[i], "abce"[i]);
    text_printf(&body,
                "mov.b64 D, 0; mov.b32 d, 0; mov.b16 dh, 0;\n{ %s; }\n"
                "cvt.u64.u32 wide, d; or.b64 D, D, wide; cvt.u64.u16 wide, dh; or.b64 D, D, wide;"
                "st.global.u64 [at+32], D; add.u32 id, id, 64; bra next;",
                statements);
    run_to_end(body.data, 64, samples, count * sizeof *samples);
    text_free(&body);
}

static void assert_result(const char *statements, const struct sample *sample, uint64_t expected)
{
    if (sample->d != expected)
        fail_msg("%s of %#" PRIx64 ", %#" PRIx64 ", %#" PRIx64 ", %#" PRIx64 " is %#" PRIx64
                 ", not %#" PRIx64,
                 statements, sample->a, sample->b, sample->c, sample->e, sample->d, expected);
}

void assert_sample(const char *statements, struct sample sample)
{
    uint64_t expected = sample.d;

    sample.d = ~expected;
    evaluate(statements, &sample, 1);
    assert_result(statements, &sample, expected);
}

void assert_agrees(const struct comparison *comparison)
{
    const uint64_t *edges = comparison->edges;
    size_t edge_count = comparison->edge_count, pairs = edge_count * edge_count;
    size_t count = 4 * pairs + RANDOM_SAMPLES;
    struct sample *samples = calloc(count, sizeof *samples);
    uint64_t seed = 1;

    assert_non_null(samples);
    for (size_t i = 0; i < count; i++) {
        uint64_t values[4];

        for (size_t k = 0; k < COUNT_OF(values); k++)
            values[k] = i < 4 * pairs ? edges[unit_random(&seed) % edge_count] : unit_random(&seed);
        if (i < 4 * pairs) {
            values[0] = edges[i % edge_count];
            values[1] = edges[i % pairs / edge_count];
        }
        samples[i] = (struct sample){values[0], values[1], values[2], values[3]};
    }
    evaluate(comparison->statements, samples, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t expected = comparison->reference(&samples[i], comparison->context);

        if (comparison->canonical) {
            expected = comparison->canonical(expected);
            samples[i].d = comparison->canonical(samples[i].d);
        }
        assert_result(comparison->statements, &samples[i], expected);
    }
    free(samples);
}
