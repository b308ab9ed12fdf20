#include "injection/bridge/work.h"

#include "base/macros.h"

static const struct {
    enum metric metric;
    enum sim_work kind;
    bool shows_in_ptx;
} pipes[] = {
    {METRIC_WARP_INSTRUCTIONS, SIM_ISSUED, true},
    {METRIC_FLOPS, SIM_FLOPS, true},
    {METRIC_FP32_INSTRUCTIONS, SIM_FP32, true},
    {METRIC_FP64_INSTRUCTIONS, SIM_FP64, true},
    {METRIC_INTEGER_MULTIPLY_INSTRUCTIONS, SIM_INTEGER_MULTIPLY, false},
    {METRIC_LOGIC_INSTRUCTIONS, SIM_LOGIC, false},
    {METRIC_SPECIAL_INSTRUCTIONS, SIM_SPECIAL, true},
    {METRIC_LOAD_STORE_INSTRUCTIONS, SIM_LOAD_STORE, false},
    {METRIC_TENSOR_FMAS, SIM_TENSOR_FMAS, true},
    {METRIC_TENSOR_FP32_FMAS, SIM_TENSOR_FP32_FMAS, true},
};

static void set_instructions(const struct sim_result *result, enum cause sampled, struct figure *of)
{
    bool is_exact = !result->sampled && !result->is_ptx && !result->has_polled &&
                    !result->skipped_code && !result->was_cut_short;
    enum bound bound = is_exact ? BOUND_EXACT : BOUND_ESTIMATE;
    double guarded_flops = result->work[SIM_GUARDED_FLOPS];

    if (result->has_queue || result->was_cut_short)
        bound = BOUND_AT_LEAST;
    for (size_t i = 0; i < COUNT_OF(pipes); i++)
        if (pipes[i].shows_in_ptx || !result->is_ptx)
            of[pipes[i].metric] = (struct figure){result->work[pipes[i].kind], SOURCE_SIMULATED,
                                                  bound, result->sampled ? sampled : CAUSE_NONE};
    if (result->uses_tensor_memory)
        of[METRIC_TENSOR_FMAS] = of[METRIC_TENSOR_FP32_FMAS] =
            figure_missing(CAUSE_UNCOUNTED_ACCESS);
    if (is_exact && guarded_flops > 0) {
        of[METRIC_FLOPS].bound = BOUND_ESTIMATE;
        of[METRIC_FLOPS].low = of[METRIC_FLOPS].value - guarded_flops;
        of[METRIC_FLOPS].high = of[METRIC_FLOPS].value;
    }
}

/* These follow a model of L1, so they are no surer than an estimate, nor than the counts `like`. */
static struct figure modelled(uint64_t count, struct figure like)
{
    return (struct figure){(double)count, SOURCE_SIMULATED,
                           like.bound == BOUND_AT_LEAST ? BOUND_AT_LEAST : BOUND_ESTIMATE,
                           like.cause};
}

void simulation_work(const struct sim_result *result, enum cause sampled, struct figures *figures)
{
    const struct sim_counts *totals = result->totals;
    struct figure *of = figures->of;
    /* An asynchronous copy passes once for both its ends, unless it conflicts. */
    uint64_t wavefronts = totals[SIM_SHARED_ASYNC_COPY].conflicts;

    for (enum sim_traffic traffic = 0; traffic < SIM_TRAFFIC_COUNT; traffic++)
        if (traffic != SIM_SHARED_ASYNC_COPY)
            wavefronts += totals[traffic].l1_wavefronts;
    set_instructions(result, sampled, of);
    of[METRIC_L1_WAVEFRONTS] = modelled(wavefronts, of[METRIC_SHARED_LOAD_WAVEFRONTS]);
    of[METRIC_L2_READ_SECTORS] =
        modelled(totals[SIM_GLOBAL_LOAD].first_sectors + result->bulk_sectors[SIM_GLOBAL_LOAD],
                 of[METRIC_GLOBAL_LOAD_SECTORS]);
    of[METRIC_L2_WRITE_SECTORS] = modelled(
        totals[SIM_GLOBAL_STORE].sectors + totals[SIM_GLOBAL_ATOMIC].sectors +
            result->bulk_sectors[SIM_GLOBAL_STORE] + result->bulk_sectors[SIM_GLOBAL_ATOMIC],
        of[METRIC_GLOBAL_STORE_SECTORS]);
}
