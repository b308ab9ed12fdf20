/*
 * Seeded kernels of nested branches, loops, switches and calls, which ptxas predicates, unrolls and
 * spills as it likes. Every operation is one whose result PTX defines exactly.
 */
#include "base/text.h"
#include "tests/unit/simulator/ops/bench.h"

enum { KERNELS = 24, THREADS = 80, WORDS = 20, PAIRS = 6, STATEMENTS = 40, MAX_DEPTH = 3 };

struct generator {
    struct text text;
    uint64_t seed;
    unsigned kernel, labels;
};

static unsigned below(struct generator *generator, unsigned limit)
{
    return unit_random(&generator->seed) % limit;
}

/*
 * $r and $w stand for any 32-bit and 64-bit register, $p for a predicate, $n for a small number,
 * $i for any, and $k for the kernel's own.
 */
static void add(struct generator *generator, const char *pattern)
{
    for (; *pattern; pattern++) {
        char kind = *pattern == '$' ? *++pattern : 0;

        if (kind == 'r')
            text_printf(&generator->text, "r%u", below(generator, WORDS));
        else if (kind == 'w')
            text_printf(&generator->text, "w%u", below(generator, PAIRS));
        else if (kind == 'p')
            text_printf(&generator->text, "p%u", below(generator, 3));
        else if (kind == 'n' || kind == 'i')
            text_printf(&generator->text, "%u", below(generator, kind == 'n' ? 40 : UINT32_MAX));
        else if (kind == 'k')
            text_printf(&generator->text, "%u", generator->kernel);
        else
            text_append(&generator->text, pattern, 1);
    }
}

static const char *const computations[] = {
    "add.u32 $r, $r, $r;",
    "sub.u32 t, $r, $r; sub.u32 $r, t, $r;",
    "mad.lo.u32 $r, $r, $i, $r;",
    "mul.hi.s32 $r, $r, $r;",
    "xor.b32 t, $r, $i; and.b32 t, t, $r; or.b32 $r, t, $r;",
    "shr.s32 $r, $r, $n;",
    "shl.b32 t, $r, $n; add.u32 $r, t, $r;",
    "and.b32 t, $r, 63; shl.b64 $w, $w, t;",
    "shr.s64 x, $w, $n; sub.u64 $w, x, $w;",
    "min.s32 t, $r, $r; max.u32 $r, t, $r;",
    "or.b32 t, $r, 1; div.u32 $r, $r, t;",
    "shr.u64 x, $w, $n; or.b64 x, x, 1; rem.u64 $w, $w, x;",
    "mad.wide.s32 $w, $r, $r, $w;",
    "mul.lo.u64 x, $w, $w; mul.hi.s64 $w, x, $w;",
    "add.u64 x, $w, $w; add.u64 $w, x, $w;",
    "cvt.s64.s32 x, $r; shl.b64 x, x, 3; add.u64 $w, x, $w;",
    "max.s64 $w, $w, $w;",
    "mov.b64 {t, $r}, $w;",
    "add.cc.u32 $r, $r, $r; addc.cc.u32 $r, $r, $r; madc.hi.u32 $r, $r, $r, $r;",
    "setp.lt.s32 $p, $r, $r;",
    "setp.ge.xor.u64 $p, $w, $w, !$p;",
    "selp.b32 $r, $r, $i, $p;",
    "@$p add.u32 $r, $r, $i;",
    "@!$p mad.wide.u32 $w, $r, $n, $w;",
    "prmt.b32 $r, $r, $r, $r;",
    "bfe.s32 $r, $r, 7, 13;",
    "popc.b32 t, $r; add.u32 $r, t, $r;",
    "cvt.rn.f32.s32 f, $r; cvt.rn.f32.u32 g, $r; div.rn.f32 f, f, g; mov.b32 $r, f;",
    /* Any bits but a NaN's, which sends some lanes down the slow paths. */
    "and.b32 t, $r, 0x7f7fffff; mov.b32 f, t; and.b32 t, $r, 0xff7fffff; or.b32 t, t, 1;"
    "mov.b32 g, t; sqrt.rn.f32 f, f; div.rn.f32 f, f, g; mov.b32 $r, f;",
    "and.b64 x, $w, 0x7fefffffffffffff; or.b64 x, x, 1; mov.b64 d, x; cvt.rn.f64.s32 e, $r;"
    "div.rn.f64 d, e, d; mov.b64 $w, d;",
    "cvt.rn.f64.s64 d, $w; cvt.rn.f64.u32 e, $r; fma.rn.f64 d, d, e, d; cvt.rzi.s64.f64 $w, d;",
    "and.b32 t, $r, 28; mad.lo.u32 t, id, 32, t; add.u32 t, t, own_tile; st.shared.u32 [t], $r;",
    "and.b32 t, $r, 24; mad.lo.u32 t, id, 32, t; add.u32 t, t, own_tile; @$p ld.shared.u64 $w, "
    "[t];",
    "and.b32 t, $r, 60; cvt.u64.u32 x, t; add.u64 x, x, own_stack; st.local.u32 [x], $r;",
    "and.b32 t, $r, 63; cvt.u64.u32 x, t; add.u64 x, x, own_stack; ld.local.s8 $r, [x];",
    "and.b32 t, $r, 28; cvt.u64.u32 x, t; add.u64 x, x, at; @$p ld.global.u32 $r, [x];",
    "and.b32 t, $r, 28; cvt.u64.u32 x, t; add.u64 x, x, at; @!$p st.global.u32 [x], $r;",
    "{ .param .b32 a; .param .b32 b; .param .b32 c; st.param.b32 [a], $r; and.b32 t, $r, 3;"
    "st.param.b32 [b], t; call (c), recur$k, (a, b); ld.param.b32 $r, [c]; }",
};

/* For where the whole block is together. */
static const char *const exchanges[] = {
    "shfl.sync.bfly.b32 $r, $r, 5, 31, members;",
    "vote.sync.ballot.b32 $r, $p, members;",
    "bar.red.popc.u32 $r, 0, $p;",
};

static void add_statements(struct generator *generator, unsigned count, unsigned depth);

static void add_choice(struct generator *generator, unsigned label, unsigned depth)
{
    add(generator, "setp.lt.u32 q, $r, $r;");
    text_printf(&generator->text, "@q bra else%u;", label);
    add_statements(generator, 1 + below(generator, 4), depth);
    text_printf(&generator->text, "bra end%u; else%u:", label, label);
    add_statements(generator, below(generator, 3), depth);
}

static void add_loop(struct generator *generator, unsigned label, unsigned depth)
{
    text_printf(&generator->text, "and.b32 trips%u, r%u, 3; again%u:", depth,
                below(generator, WORDS), label);
    add_statements(generator, 1 + below(generator, 3), depth);
    add(generator, "setp.lt.u32 q, $r, 0x20000000;");
    text_printf(&generator->text, "@q bra end%u;", label);
    add_statements(generator, below(generator, 2), depth);
    text_printf(&generator->text,
                "sub.s32 trips%u, trips%u, 1; setp.ge.s32 q, trips%u, 0; @q bra again%u;", depth,
                depth, depth, label);
}

static void add_switch(struct generator *generator, unsigned label, unsigned depth)
{
    add(generator, "and.b32 t, $r, 3;");
    text_printf(&generator->text,
                "table%u: .branchtargets case%u_0, case%u_1, case%u_2, end%u; brx.idx t, table%u;",
                label, label, label, label, label, label);
    for (unsigned i = 0; i < 3; i++) {
        text_printf(&generator->text, "case%u_%u:", label, i);
        add_statements(generator, 1, depth);
        if (below(generator, 3))
            text_printf(&generator->text, "bra end%u;", label);
    }
}

static void add_statements(struct generator *generator, unsigned count, unsigned depth)
{
    static __typeof__(add_loop) *const structures[] = {add_choice, add_choice, add_loop,
                                                       add_switch};

    for (unsigned i = 0; i < count; i++) {
        if (depth == 0 && !below(generator, 8)) {
            add(generator, exchanges[below(generator, COUNT_OF(exchanges))]);
        } else if (depth < MAX_DEPTH && !below(generator, 5)) {
            unsigned label = generator->labels++;

            structures[below(generator, COUNT_OF(structures))](generator, label, depth + 1);
            text_printf(&generator->text, "end%u:", label);
        } else {
            add(generator, computations[below(generator, COUNT_OF(computations))]);
        }
    }
}

/* Each thread's registers start and end in its own part of the buffer. */
struct thread_data {
    uint32_t scratch[8], words[WORDS];
    uint64_t pairs[PAIRS];
};

static void add_transfers(struct generator *generator, bool loads)
{
    for (size_t i = 0; i < WORDS + PAIRS; i++) {
        bool is_word = i < WORDS;
        size_t number = is_word ? i : i - WORDS;
        size_t offset = is_word ? offsetof(struct thread_data, words) + 4 * number
                                : offsetof(struct thread_data, pairs) + 8 * number;
        const char *type = is_word ? "u32" : "u64", *name = is_word ? "r" : "w";

        if (loads)
            text_printf(&generator->text, "ld.global.%s %s%zu, [at+%zu];", type, name, number,
                        offset);
        else
            text_printf(&generator->text, "st.global.%s [at+%zu], %s%zu;", type, offset, name,
                        number);
    }
}

static void add_body(struct generator *generator)
{
    text_printf(
        &generator->text,
        ".reg .b32 r<%d>, trips<%d>, t, members, own_tile; .reg .b64 w<%d>, x, at, own_stack;"
        ".reg .pred p<3>, q; .reg .f32 f, g; .reg .f64 d, e; .local .align 8 .b8 stack[64];"
        "mad.wide.u32 at, id, %zu, base; mov.u32 own_tile, tile; mov.u64 own_stack, stack;"
        "setp.lt.u32 q, id, 64; selp.b32 members, -1, 0xffff, q;",
        WORDS, MAX_DEPTH + 1, PAIRS, sizeof(struct thread_data));
    add_transfers(generator, true);
    add(generator, "setp.lt.u32 p0, $r, $r; setp.lt.u32 p1, $r, $r; setp.lt.u32 p2, $r, $r;");
    for (unsigned offset = 0; offset < 64; offset += 8)
        text_printf(&generator->text, "st.local.u64 [stack+%u], w%u;", offset, offset / 8 % PAIRS);
    add_statements(generator, STATEMENTS, 0);
    add_transfers(generator, false);
}

TEST(random_kernels_run)
{
    for (unsigned kernel = 0; kernel < KERNELS; kernel++) {
        struct generator generator = {.seed = kernel, .kernel = kernel}, callee = generator;
        uint64_t data[THREADS * sizeof(struct thread_data) / sizeof(uint64_t)];

        add(&callee,
            ".func (.param .b32 c) recur$k(.param .b32 a, .param .b32 b) { .reg .b32 v, n, u;"
            ".reg .pred p; ld.param.b32 v, [a]; ld.param.b32 n, [b]; setp.eq.u32 p, n, 0; @p bra "
            "out;"
            "{ .param .b32 x; .param .b32 y; .param .b32 z; mul.lo.u32 u, v, $i; st.param.b32 [x], "
            "u;"
            "sub.u32 u, n, 1; st.param.b32 [y], u; call (z), recur$k, (x, y); ld.param.b32 u, [z]; "
            "}"
            "xor.b32 v, v, u; out: st.param.b32 [c], v; ret; }");
        add_body(&generator);
        for (size_t i = 0; i < COUNT_OF(data); i++)
            data[i] = unit_random(&generator.seed);

        struct sim_result result =
            run_with_functions(callee.text.data, generator.text.data, THREADS, data, sizeof data);

        if (result.outcome != SIM_FINISHED)
            fail_msg("%s", result.message.message);
        sim_result_free(&result);
        text_free(&generator.text);
        text_free(&callee.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_kernels_run),
                                       cmocka_unit_test(machine_code_gives_the_same)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
