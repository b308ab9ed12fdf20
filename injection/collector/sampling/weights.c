#include "injection/collector/sampling/weights.h"

#include "base/array.h"
#include "injection/collector/sampling/gate.h"
#include "injection/collector/sampling/targets.h"
#include "injection/recorder/recorder.h"

/* The recorder may wait for the disk, so changes are handed over once the lock is free. */
typedef ARRAY(struct class_sample) change_list;

struct weighing {
    const struct target *target;
    enum source source;
    uint64_t nodes, graph_launches;
    unsigned classes_in_graphs;
    bool says_represented;
    change_list *changes;
};

/* A first launch may be unlike the rest, so it stands for itself alone if it can. */
static void share_out(const struct weighing *weighing, struct class_samples *samples,
                      struct sample_weight total)
{
    for (unsigned i = 0; i < samples->count; i++) {
        struct class_sample *sample = &samples->of[i];
        unsigned left = samples->count - i;
        bool stands_alone = i == 0 && samples->starts_cold && left > 1;
        uint64_t share = stands_alone ? 1 : MAX(total.represented / left, 1);
        struct sample_weight weight = {MAX(MIN(share, total.identical), 1),
                                       weighing->says_represented ? share : 0};

        total.represented -= MIN(share, total.represented);
        total.identical -= MIN(share, total.identical);
        if ((weight.identical != sample->recorded.identical ||
             weight.represented != sample->recorded.represented) &&
            array_push(weighing->changes, (struct class_sample){sample->id, weight}))
            sample->recorded = weight;
    }
}

/* A record does not say which node ran, so each is taken to have run equally often. */
static uint64_t graph_launches_of(const struct weighing *weighing, uint64_t nodes)
{
    return nodes ? (unsigned __int128)weighing->graph_launches * nodes / weighing->nodes : 0;
}

static void weigh_classes(const struct weighing *weighing)
{
    const struct target *target = weighing->target;
    bool repeats = weighing->source == SOURCE_SIMULATED && !target->outline->reads_device;
    uint64_t nodes = 0, from_later_runs = 0;

    for (struct launch_class *class = target->classes.newest; class; class = class->older) {
        struct class_samples *samples =
            weighing->source == SOURCE_MEASURED ? &class->measured : &class->simulated;
        uint64_t direct = class->members - class->nodes;
        uint64_t in_graphs =
            graph_launches_of(weighing, nodes + class->nodes) - graph_launches_of(weighing, nodes);
        struct sample_weight total = {.represented = direct + in_graphs};

        nodes += class->nodes;
        if (class->run_length) {
            total.represented += from_later_runs;
            from_later_runs = samples->count ? 0 : total.represented;
        } else if (repeats) {
            total.identical = weighing->classes_in_graphs > 1 ? direct : total.represented;
        }
        share_out(weighing, samples, total);
    }
}

static void weigh_target(const struct target *target, change_list *changes)
{
    const struct settings *settings = recorder_settings();
    struct weighing weighing = {target, SOURCE_SIMULATED, .graph_launches = target->graph_launches,
                                .changes = changes};

    for (const struct launch_class *class = target->classes.newest; class; class = class->older) {
        weighing.nodes += class->nodes;
        weighing.classes_in_graphs += class->nodes > 0;
    }
    /* Those who pick launches themselves get the mean of their pick. */
    weighing.says_represented = !settings->launch_skip && !settings->launch_count;
    weigh_classes(&weighing);
    weighing.source = SOURCE_MEASURED;
    weighing.says_represented &= target->classes.count > 1;
    weigh_classes(&weighing);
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
