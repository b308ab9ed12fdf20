#include "injection/device/profiling/samples.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/hash.h"
#include "injection/bridge/figures.h"
#include "injection/recorder/recorder.h"

/* Launches that wait to be stored as one sample, whose figures are still sums. */
struct pooled {
    struct sample_record sum;
    struct pooled *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pooled *pools;

static uint64_t hash_figures(const struct figures *figures)
{
    double words[METRIC_COUNT][2];

    for (size_t i = 0; i < METRIC_COUNT; i++) {
        words[i][0] = figures->of[i].value;
        words[i][1] = figures->of[i].cause << 8 | figures->of[i].bound;
    }
    return hash_bytes(words, sizeof words);
}

static void add_figure(struct figure *sum, struct figure figure)
{
    sum->value += figure.value;
    sum->low += figure.low;
    sum->high += figure.high;
    if (sum->bound != figure.bound)
        sum->bound = sum->bound && figure.bound ? BOUND_ESTIMATE : sum->bound | figure.bound;
    sum->cause = sum->cause ?: figure.cause;
}

static bool pool(struct samples *samples, const struct sample_record *sample)
{
    pthread_mutex_lock(&lock);
    if (!samples->pooled && (samples->pooled = calloc(1, sizeof *samples->pooled))) {
        samples->pooled->next = pools;
        pools = samples->pooled;
    }

    struct sample_record *sum = samples->pooled ? &samples->pooled->sum : NULL;
    if (sum && sum->weight == 0) {
        *sum = *sample;
    } else if (sum) {
        sum->weight++;
        for (size_t i = 0; i < METRIC_COUNT; i++)
            add_figure(&sum->figures.of[i], sample->figures.of[i]);
    }
    pthread_mutex_unlock(&lock);
    return sum != NULL;
}

void samples_drain(void)
{
    pthread_mutex_lock(&lock);
    for (struct pooled *each = pools; each; each = each->next) {
        if (each->sum.weight == 0)
            continue;
        for (size_t i = 0; i < METRIC_COUNT; i++)
            each->sum.figures.of[i] =
                figure_divided(each->sum.figures.of[i], (double)each->sum.weight);
        recorder_add_sample(&each->sum);
        each->sum.weight = 0;
    }
    pthread_mutex_unlock(&lock);
}

void samples_add(struct samples *samples, const struct sim_result *result, enum executed executed,
                 enum cause failure, bool with_sites)
{
    /* Ordinal 0 means a cold launch, which reports set aside. Every simulated one is cold. */
    struct sample_record sample = {samples->shape_id, SOURCE_SIMULATED, ++samples->launches, 1};

    if (failure)
        figures_miss_traffic(&sample.figures, failure);
    else
        simulation_describe(result, executed, CAUSE_SAMPLED_BLOCKS, &sample);

    uint64_t hash = hash_figures(&sample.figures);
    for (size_t i = 0; i < samples->kept_count; i++) {
        if (samples->kept[i].hash == hash) {
            recorder_repeat_sample(samples->kept[i].id);
            return;
        }
    }

    bool has_room = samples->kept_count < SAMPLES_KEPT_APART;
    if (!has_room && !failure && pool(samples, &sample))
        return;

    struct arena scratch = {0};
    if (!failure && with_sites && (sample.sites = simulation_sites(result, &scratch)))
        sample.site_count = result->site_count;

    uint32_t id = recorder_add_sample(&sample);
    arena_free(&scratch);
    if (has_room) {
        samples->kept[samples->kept_count].hash = hash;
        samples->kept[samples->kept_count++].id = id;
    }
}
