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
    uint64_t nodes, graph_launches;
    unsigned classes_in_graphs;
    bool knows_replays; /* the graphs were followed, and the records agree */
    bool is_picked;     /* by --launch-skip or --launch-count */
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
 * Where graphs were not followed, each node is taken to have run equally often. One launch is then
 * left out, which tells a reader that some are not represented.
 */
static uint64_t guess_replays(const struct weighing *weighing, uint64_t nodes)
{
    uint64_t launches =
        weighing->graph_launches - (weighing->graph_launches && weighing->classes_in_graphs > 1);

    return nodes ? (unsigned __int128)launches * nodes / weighing->nodes : 0;
}

static void weigh_classes(const struct weighing *weighing, bool repeats)
{
    bool is_sure = weighing->knows_replays || weighing->classes_in_graphs <= 1;
    uint64_t nodes = 0, from_later_runs = 0;

    for (struct launch_class *class = weighing->target->classes.newest; class;
         class = class->older) {
        uint64_t direct = class->members - class->nodes;
        uint64_t guessed =
            guess_replays(weighing, nodes + class->nodes) - guess_replays(weighing, nodes);
        struct sample_weight total = {
            .represented = direct + (weighing->knows_replays ? class->replays : guessed)};

        nodes += class->nodes;
        if (class->run_length) {
            total.represented += from_later_runs;
            from_later_runs = samples_of(weighing, class)->count ? 0 : total.represented;
        } else if (repeats) {
            total.identical = is_sure ? total.represented : direct;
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

    graphs_settle();

    /* A replay is counted before it has a record, so any more records are of unknown nodes. */
    bool any_may_have_run =
        weighing.graph_launches > (target->has_lost_nodes ? 0 : target->replays);

    weighing.knows_replays = !target->has_lost_nodes && weighing.graph_launches == target->replays;
    for (struct launch_class *class = target->classes.newest; class; class = class->older) {
        weighing.nodes += class->nodes;
        weighing.classes_in_graphs += class->nodes > 0;
        if (weighing.graph_launches && (class->replays || any_may_have_run))
            class->ran_in_graph = true;
    }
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
