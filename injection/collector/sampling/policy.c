#include "injection/collector/sampling/policy.h"

#include "analysis/binary/names.h"
#include "analysis/binary/pattern.h"
#include "injection/gpu/deadline.h"

#define DEFAULT_BUDGET_MS 5000
/* Further shapes of a kernel rank below the first launches of other kernels. */
#define FAVOURED_SHAPES 8

/* How mangled names begin once the "_Z", an "N" and the first length are skipped. */
static const char *const communication_prefixes[] = {"nccl", "nvshmem", "mscclpp"};
/* NVSHMEM's collectives, and the all-reduce of vLLM and its kin, which spins on other GPUs. */
static const char *const communication_parts[] = {"nvshmemi_", "_on_stream_kernel",
                                                  "cross_device_reduce"};

static struct {
    const struct settings *settings;
    struct job job;
    bool has_pick;
    enum cause refusal, why_never_hold;
    struct pattern filter;
    bool filter_is_malformed; /* then it selects nothing */
    int64_t budget_ns;
    _Atomic int64_t spent_ns;
    uint64_t matching_launches;
} policy;

void policy_init(const struct settings *settings, struct job job)
{
    bool automatic = settings->counters == COUNTERS_AUTO;

    pattern_free(&policy.filter);
    policy.settings = settings;
    policy.job = job;
    policy.has_pick = settings->launch_skip || settings->launch_count;
    policy.refusal = settings->counters == COUNTERS_OFF ? CAUSE_COUNTERS_OFF : CAUSE_NONE;
    policy.why_never_hold = automatic && job.world_size > 1 ? CAUSE_MULTI_RANK : policy.refusal;
    policy.filter_is_malformed =
        settings->kernel && !pattern_compile(&policy.filter, settings->kernel, NULL);
    policy.budget_ns =
        automatic ? setting_to_ns(settings->budget_ms, DEFAULT_BUDGET_MS) : INT64_MAX;
    policy.spent_ns = 0;
    policy.matching_launches = 0;
}

enum cause policy_refusal(void)
{
    return policy.refusal;
}

enum cause policy_why_never_hold(void)
{
    return policy.why_never_hold;
}

bool policy_is_own(const struct target *target)
{
    return policy.job.world_size <= 1 ||
           target->first_namesake % policy.job.world_size == policy.job.rank;
}

static bool is_communication(const char *mangled_name)
{
    const char *start = mangled_name;

    if (string_starts(start, "_Z"))
        start += 2 + strspn(start + 2, "NL0123456789");
    for (size_t i = 0; i < COUNT_OF(communication_prefixes); i++)
        if (string_starts(start, communication_prefixes[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(communication_parts); i++)
        if (strstr(mangled_name, communication_parts[i]))
            return true;
    return false;
}

static bool passes_filter(const char *mangled_name)
{
    if (!policy.filter.typed || policy.filter_is_malformed)
        return !policy.filter_is_malformed;
    struct arena arena = {0};
    const char *name = name_demangle(&arena, mangled_name);
    bool passes = name && pattern_matches_kernel(&policy.filter, name);

    arena_free(&arena);
    return passes;
}

enum cause policy_exclusion(const char *mangled_name)
{
    if (policy.refusal)
        return policy.refusal;
    if (!passes_filter(mangled_name))
        return CAUSE_NOT_SELECTED;
    return is_communication(mangled_name) ? CAUSE_COMMUNICATION_KERNEL : CAUSE_NONE;
}

/* As in Nsight Compute, the two options count every launch whose name matches. */
static bool is_selected(void)
{
    uint64_t index = policy.matching_launches++;
    uint64_t skip = policy.settings->launch_skip, count = policy.settings->launch_count;

    return index >= skip && (count == 0 || index - skip < count);
}

struct choice policy_take_turn(struct target *target, struct launch_class *class)
{
    /* Half of the budget is kept for kernels that have yet to run. */
    bool favoured = policy.settings->launch_count > 0 ||
                    (!target->has_had_turn && target->earlier_namesakes < FAVOURED_SHAPES);
    bool is_affordable = policy.spent_ns < (favoured ? policy.budget_ns : policy.budget_ns / 2);

    target->has_had_turn = true;
    class_take_turn(class);
    return (struct choice){
        class,
        !class->has_simulation,
        target->classes.count > 1,
        policy.why_never_hold
            ?: is_affordable ? CAUSE_NONE
                             : CAUSE_SAMPLING_BUDGET,
    };
}

struct launch_class *policy_count(struct target *target, uint64_t key, enum cause *cause)
{
    *cause = target->exclusion;
    if (*cause)
        return NULL;
    if (policy.has_pick && !is_selected())
        *cause = CAUSE_NOT_SELECTED;

    bool is_picked = policy.has_pick && !*cause && policy.settings->launch_count;
    struct launch_class *class =
        classes_find(&target->classes, key, is_picked ? PICKED_CLASS_LIMIT : CLASS_LIMIT);

    if (!class)
        return NULL;

    /* The launch after a counted one is left alone, so that every kernel gets traced times too. */
    bool is_due = class->members++ >= class->due &&
                  (!target->last_counted || target->launches != target->last_counted + 1);

    return is_picked || (is_due && !*cause) ? class : NULL;
}

struct choice policy_choose_node(struct target *target, uint64_t key)
{
    bool is_wanted = !target->exclusion && !policy.settings->launch_count;
    struct launch_class *class =
        is_wanted ? classes_find(&target->classes, key, CLASS_LIMIT) : NULL;

    if (!class)
        return (struct choice){0};
    class->nodes++;

    bool is_drawn = class->members++ >= class->due || !class->run_length;

    return (struct choice){class, is_drawn && !class->has_simulation};
}

void policy_charge(int64_t duration_ns)
{
    policy.spent_ns += MAX(duration_ns, 0);
}

bool policy_has_budget(void)
{
    return policy.budget_ns != INT64_MAX;
}

int64_t policy_budget_ns(void)
{
    return policy.budget_ns;
}
