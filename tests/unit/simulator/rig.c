#include "tests/unit/simulator/rig.h"

#include <stdlib.h>

static const char prologue[] =
    ".entry k(.param .u64 buffer) {"
    ".reg .b32 tid, bid, id, a, b, c, d, e, f; .reg .b64 base, own, A, B, C, D; .reg .pred p, q, r;"
    ".shared .align 16 .b8 tile[8192]; .local .align 16 .b8 stack[256];"
    "ld.param.u64 base, [buffer]; mov.u32 tid, %tid.x; mov.u32 id, tile;"
    "mad.lo.u32 bid, %ctaid.z, %nctaid.y, %ctaid.y; mad.lo.u32 bid, bid, %nctaid.x, %ctaid.x;"
    "mad.lo.u32 id, bid, %ntid.x, tid; mad.wide.u32 own, id, 4, base;";

struct rig *rig_open(const char *preamble, const char *body, uint32_t blocks, uint32_t threads,
                     size_t word_count)
{
    struct rig *rig = malloc(sizeof *rig);
    struct text ptx = {0};
    struct error err;

    assert_non_null(rig);
    text_printf(&ptx, ".version 8.7 .target sm_90 .address_size 64 %s\n%s\n%s\n}", preamble,
                prologue, body);
    *rig = (struct rig){
        .module = sim_module_load(ptx.data, ptx.length, &err),
        .launch = {.grid = {blocks, 1, 1},
                   .block = {threads, 1, 1},
                   .parameters = &rig->address,
                   .memory = sim_memory_create(),
                   .threads = 1},
        .address = RIG_ADDRESS,
        .words = calloc(word_count, sizeof *rig->words),
        .word_count = word_count,
    };
    text_free(&ptx);
    if (!rig->module)
        fail_msg("%s", err.message);
    assert_true(sim_memory_map(rig->launch.memory, rig->address, rig->words,
                               word_count * sizeof *rig->words));
    return rig;
}

enum sim_outcome rig_run(struct rig *rig)
{
    sim_result_free(&rig->result);

    bool finished = sim_run(sim_module_find_kernel(rig->module, "k"), &rig->launch, &rig->result);

    assert_int_equal(finished, rig->result.outcome == SIM_FINISHED);
    return rig->result.outcome;
}

void rig_finish(struct rig *rig)
{
    if (rig_run(rig) != SIM_FINISHED)
        fail_msg("%s", rig->result.message.message);
}

struct rig *rig_ran(const char *body, uint32_t blocks, uint32_t threads)
{
    struct rig *rig = rig_open("", body, blocks, threads, blocks * threads + 64);

    rig_finish(rig);
    return rig;
}

void rig_close(struct rig *rig)
{
    sim_result_free(&rig->result);
    sim_memory_free(rig->launch.memory);
    sim_module_free(rig->module);
    free(rig->words);
    free(rig);
}

void assert_same_counts(const struct sim_result *a, const struct sim_result *b)
{
    assert_memory_equal(a->totals, b->totals, sizeof a->totals);
    assert_memory_equal(&a->dram.read, &b->dram.read, sizeof a->dram.read);
    assert_memory_equal(&a->dram.written, &b->dram.written, sizeof a->dram.written);
    assert_int_equal(a->dram.footprint_read.bytes, b->dram.footprint_read.bytes);
    assert_int_equal(a->dram.footprint_written.bytes, b->dram.footprint_written.bytes);
    assert_int_equal(a->site_count, b->site_count);
    for (size_t i = 0; i < a->site_count; i++) {
        assert_memory_equal(&a->sites[i].counts, &b->sites[i].counts, sizeof a->sites[i].counts);
        assert_int_equal(a->sites[i].has_stride, b->sites[i].has_stride);
        assert_int_equal(a->sites[i].stride_bytes, b->sites[i].stride_bytes);
    }
}
