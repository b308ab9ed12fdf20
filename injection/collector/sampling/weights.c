#include "injection/collector/sampling/weights.h"

#include <math.h>

#include "base/array.h"
#include "injection/collector/sampling/gate.h"
#include "injection/collector/sampling/graphs.h"
#include "injection/recorder/recorder.h"

/* The recorder may wait for the disk, so changes are handed over once the lock is free. */
typedef class_samples change_list;

struct weighing {
    const struct target *target;
    enum source source;
    uint64_t graph_launches, graph_shares;
    bool follows_graphs; /* no record is of an unknown node */
    bool is_sure;        /* of how the graphs' launches fall to the classes */
    bool is_picked;      /* by --launch-skip or --launch-count */
    change_list *changes;
};

static void set_weight(const struct weighing *weighing, struct class_sample *sample,
                       struct sample_weight weight)
{
    if ((weight.identical != sample->recorded.identical ||
         weight.represented != sample->recorded.represented) &&
        array_push(weighing->changes, (struct class_sample){sample->id, .recorded = weight}))
        sample->recorded = weight;
}

/* How many of the `left` launches a sample stands for, where it and those after it share them. */
static uint64_t share_of(const struct weighing *weighing, const struct launch_class *class,
                         const class_samples *samples, size_t index, uint64_t left)
{
    const struct class_sample *own = &samples->items[index];

    if (index + 1 == samples->count)
        return left;
    /* A first launch may be unlike the rest. */
    if (own->ordinal == 0)
        return 1;
    if (!class->is_uneven || weighing->source == SOURCE_MEASURED)
        return left / (samples->count - index);

    /* Such samples crowd at the start, so each stands for the launches that are nearest to it. */
    double start = index ? (double)(own[-1].ordinal + own->ordinal + 1) / 2 : 0;
    double end = (double)(own->ordinal + own[1].ordinal + 1) / 2;
    double share = fdim(end, start) / fmax((double)weighing->target->launches - start, 1);

    return MIN((uint64_t)(share * (double)left + 0.5),
               left - MIN(left, samples->count - index - 1));
}

static class_samples *samples_of(const struct weighing *weighing, struct launch_class *class)
{
    return weighing->source == SOURCE_MEASURED ? &class->measured : &class->simulated;
}

static void share_out(const struct weighing *weighing, struct launch_class *class,
                      struct sample_weight total)
{
    class_samples *samples = samples_of(weighing, class);

    for (size_t i = 0; i < samples->count; i++) {
        uint64_t share = MAX(share_of(weighing, class, samples, i, total.represented), 1);

        set_weight(weighing, &samples->items[i],
                   (struct sample_weight){MAX(MIN(share, total.identical), 1), share});
        total.represented -= MIN(share, total.represented);
        total.identical -= MIN(share, total.identical);
    }
}

/*
 * Replays that await their records still show the proportions. Failing that, nodes count equally.
 */
static uint64_t graph_share_of(const struct weighing *weighing, const struct launch_class *class)
{
    return weighing->follows_graphs ? class->replays : class->nodes;
}

/* In doubt, one launch is left out, which tells a reader that some are not represented. */
static uint64_t graph_launches_of(const struct weighing *weighing, uint64_t share)
{
    uint64_t launches = weighing->graph_launches;

    if (!weighing->is_sure && launches > 0)
        launches--;
    return (unsigned __int128)launches * share / MAX(weighing->graph_shares, 1);
}

static void weigh_classes(const struct weighing *weighing, bool repeats)
{
    uint64_t shares = 0, from_later_runs = 0;

    for (struct launch_class *class = weighing->target->classes.newest; class;
         class = class->older) {
        uint64_t direct = class->members - class->nodes;
        uint64_t earlier = graph_launches_of(weighing, shares);

        shares += graph_share_of(weighing, class);

        struct sample_weight total = {.represented =
                                          direct + graph_launches_of(weighing, shares) - earlier};

        if (class->run_length) {
            total.represented += from_later_runs;
            from_later_runs = samples_of(weighing, class)->count ? 0 : total.represented;
        } else if (repeats) {
            total.identical = weighing->is_sure ? total.represented : direct;
        }
        share_out(weighing, class, total);
    }
}

/* Those who pick launches get the mean of their pick, with a mark if other arguments occurred. */
static void weigh_pick(const struct weighing *weighing)
{
    struct launch_class *newest = weighing->target->classes.newest;
    bool misses_some = false;

    for (struct launch_class *class = newest; class; class = class->older)
        misses_some |= samples_of(weighing, class)->count == 0;
    for (struct launch_class *class = newest; class; class = class->older)
        array_each (sample, samples_of(weighing, class))
            set_weight(weighing, sample, (struct sample_weight){1, misses_some});
}

static void weigh_source(struct weighing *weighing, enum source source)
{
    const struct target *target = weighing->target;
    bool repeats = source == SOURCE_SIMULATED && !target->outline->reads_device;

    weighing->source = source;
    if (weighing->is_picked && !repeats)
        weigh_pick(weighing);
    else if (source == SOURCE_SIMULATED || target->classes.count > 1)
        weigh_classes(weighing, repeats);
}

static void weigh_target(const struct target *target, change_list *changes)
{
    const struct settings *settings = recorder_settings();
    struct weighing weighing = {target, .graph_launches = target->graph_launches,
                                .is_picked = settings->launch_skip || settings->launch_count,
                                .changes = changes};

    unsigned classes_in_graphs = 0;

    /* A replay is counted before it has a record. */
    graphs_settle();
    weighing.follows_graphs = !target->has_lost_nodes && weighing.graph_launches <= target->replays;
    for (struct launch_class *class = target->classes.newest; class; class = class->older) {
        weighing.graph_shares += graph_share_of(&weighing, class);
        classes_in_graphs += class->nodes > 0;
        if (weighing.graph_launches && graph_share_of(&weighing, class))
            class->ran_in_graph = true;
    }
    weighing.is_sure = classes_in_graphs <= 1 ||
                       (weighing.follows_graphs && weighing.graph_launches == target->replays);
    weigh_source(&weighing, SOURCE_SIMULATED);
    weigh_source(&weighing, SOURCE_MEASURED);
}

void weights_update(void)
{
    change_list changes = {0};

    for (uint32_t number = 1, count = targets_count(); number <= count; number++) {
        const struct target *target = targets_numbered(number);

        if (!target->outline)
            continue;
        gate_lock();
        weigh_target(target, &changes);
        gate_unlock();
    }
    array_each (change, &changes)
        recorder_weigh_sample(change->id, change->recorded.identical, change->recorded.represented);
    array_free(&changes);
}
