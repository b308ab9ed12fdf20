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

enum cause simulation_why_partial(const struct sim_result *result)
{
    if (result->was_cut_short)
        return CAUSE_SHADOW_TOO_LONG;
    return result->has_work_queue ? CAUSE_WORK_QUEUE : CAUSE_NONE;
}

static struct figure with_range(struct figure figure, struct sim_amount amount)
{
    if (figure.bound == BOUND_ESTIMATE) {
        figure.low = amount.low;
        figure.high = amount.high;
    }
    return figure;
}

static struct figure work_figure(const struct sim_result *result, enum sim_work kind,
                                 enum cause sampled)
{
    const struct sim_work_total *work = &result->work[kind];
    struct figure figure = figure_exact(work->amount.value, SOURCE_SIMULATED);

    if (result->has_work_queue || result->was_cut_short || work->is_undercounted) {
        figure.bound = BOUND_AT_LEAST;
        figure.cause = simulation_why_partial(result) ?: CAUSE_SHADOW_SKIPPED_CODE;
    } else if (result->sampled && (work->is_open || figure.value > 0)) {
        figure.bound = BOUND_ESTIMATE;
        figure.cause = work->is_open ? CAUSE_UNSEEN_BLOCKS : sampled;
    } else if (result->is_ptx || result->has_polled) {
        figure.bound = BOUND_ESTIMATE;
    }
    return with_range(figure, work->amount);
}

/* Of the flops that a guard may have stopped, none need have run. */
static struct figure doubt_guarded(struct figure flops, struct figure guarded)
{
    if (guarded.value == 0 || flops.bound == BOUND_AT_LEAST)
        return flops;
    if (flops.bound == BOUND_EXACT)
        flops.low = flops.high = flops.value;
    flops.bound = BOUND_ESTIMATE;
    flops.low = MAX(flops.low - MAX(guarded.value, guarded.high), 0);
    return flops;
}

static void set_instructions(const struct sim_result *result, enum cause sampled, struct figure *of)
{
    for (size_t i = 0; i < COUNT_OF(pipes); i++)
        if (pipes[i].shows_in_ptx || !result->is_ptx)
            of[pipes[i].metric] = work_figure(result, pipes[i].kind, sampled);
    of[METRIC_FLOPS] =
        doubt_guarded(of[METRIC_FLOPS], work_figure(result, SIM_GUARDED_FLOPS, sampled));
    if (result->uses_tensor_memory)
        of[METRIC_TENSOR_FMAS] = of[METRIC_TENSOR_FP32_FMAS] =
            figure_missing(CAUSE_UNCOUNTED_ACCESS);
}

/* A count that follows a model of L1, as a sum of parts. */
struct modelled {
    struct sim_amount amount;
    bool is_open;
};

static void add_amount(struct modelled *sum, struct sim_amount part)
{
    sum->amount.value += part.value;
    sum->amount.low += part.low;
    sum->amount.high += part.high;
}

#define ADD_COUNT(sum, result, traffic, member)                                           \
    (add_amount(sum, (struct sim_amount){(double)(result)->totals[traffic].member,        \
                                         (double)(result)->ranges[traffic].low.member,    \
                                         (double)(result)->ranges[traffic].high.member}), \
     (sum)->is_open |= (result)->sampled && (result)->ranges[traffic].is_open)

/* It is no surer than an estimate, nor than the counts `like`. */
static struct figure modelled_figure(struct modelled sum, struct figure like)
{
    struct figure figure = {sum.amount.value, SOURCE_SIMULATED, BOUND_AT_LEAST, like.cause};

    if (like.bound != BOUND_AT_LEAST) {
        figure.bound = BOUND_ESTIMATE;
        figure.cause = sum.is_open ? CAUSE_UNSEEN_BLOCKS : like.cause;
    }
    return with_range(figure, sum.amount);
}

void simulation_work(const struct sim_result *result, enum cause sampled, struct figures *figures)
{
    struct figure *of = figures->of;
    struct modelled wavefronts = {0}, reads = {0}, writes = {0};

    set_instructions(result, sampled, of);
    /* An asynchronous copy passes once for both its ends, unless it conflicts. */
    ADD_COUNT(&wavefronts, result, SIM_SHARED_ASYNC_COPY, conflicts);
    for (enum sim_traffic traffic = 0; traffic < SIM_TRAFFIC_COUNT; traffic++)
        if (traffic != SIM_SHARED_ASYNC_COPY)
            ADD_COUNT(&wavefronts, result, traffic, l1_wavefronts);
    ADD_COUNT(&reads, result, SIM_GLOBAL_LOAD, first_sectors);
    add_amount(&reads, result->bulk_sectors[SIM_GLOBAL_LOAD]);
    ADD_COUNT(&writes, result, SIM_GLOBAL_STORE, sectors);
    ADD_COUNT(&writes, result, SIM_GLOBAL_ATOMIC, sectors);
    add_amount(&writes, result->bulk_sectors[SIM_GLOBAL_STORE]);
    add_amount(&writes, result->bulk_sectors[SIM_GLOBAL_ATOMIC]);
    of[METRIC_L1_WAVEFRONTS] = modelled_figure(wavefronts, of[METRIC_SHARED_LOAD_WAVEFRONTS]);
    of[METRIC_L2_READ_SECTORS] = modelled_figure(reads, of[METRIC_GLOBAL_LOAD_SECTORS]);
    of[METRIC_L2_WRITE_SECTORS] = modelled_figure(writes, of[METRIC_GLOBAL_STORE_SECTORS]);
}

bool simulation_work_follows_data(const struct sim_result *result, enum metric metric)
{
    bool follows = false;

    for (size_t i = 0; i < COUNT_OF(pipes); i++)
        follows |= pipes[i].metric == metric && result->work[pipes[i].kind].depends_on_data;
    for (enum sim_traffic traffic = 0; traffic < SIM_TRAFFIC_COUNT; traffic++)
        follows |= metric == METRIC_L1_WAVEFRONTS && result->ranges[traffic].depends_on_data;
    return follows;
}
