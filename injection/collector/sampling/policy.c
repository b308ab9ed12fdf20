#include "injection/collector/sampling/policy.h"

#include "analysis/binary/names.h"
#include "analysis/binary/pattern.h"
#include "injection/gpu/deadline.h"

#define DEFAULT_BUDGET_MS 5000
/* Further shapes of a kernel rank below the first launches of other kernels. */
#define FAVOURED_SHAPES 8

/* The second launch is left alone, so that any kernel that runs twice has a traced time. */
static const uint64_t sampled_launches[] = {0, 4, 16, 64};

/* How mangled names begin once the "_Z", an "N" and the first length are skipped. */
static const char *const communication_prefixes[] = {"nccl", "nvshmem", "mscclpp"};
/* NVSHMEM's collectives, and the all-reduce of vLLM and its kin, which spins on other GPUs. */
static const char *const communication_parts[] = {"nvshmemi_", "_on_stream_kernel",
                                                  "cross_device_reduce"};

static struct {
    const struct settings *settings;
    enum cause refusal;
    struct pattern filter;
    bool filter_is_malformed; /* then it selects nothing */
    int64_t budget_ns;
    _Atomic int64_t spent_ns;
    uint64_t matching_launches;
} policy;

void policy_init(const struct settings *settings, int world_size)
{
    bool automatic = settings->counters == COUNTERS_AUTO;

    pattern_free(&policy.filter);
    policy.settings = settings;
    policy.refusal = settings->counters == COUNTERS_OFF ? CAUSE_COUNTERS_OFF
                     : automatic && world_size > 1      ? CAUSE_MULTI_RANK
                                                        : CAUSE_NONE;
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

static bool is_scheduled(uint64_t index)
{
    if (index > sampled_launches[COUNT_OF(sampled_launches) - 1])
        return false;
    for (size_t i = 0; i < COUNT_OF(sampled_launches); i++)
        if (sampled_launches[i] == index)
            return true;
    return false;
}

/* As in Nsight Compute, the two options count every launch whose name matches. */
static bool is_selected(void)
{
    uint64_t index = policy.matching_launches++;
    uint64_t skip = policy.settings->launch_skip, count = policy.settings->launch_count;

    return index >= skip && (count == 0 || index - skip < count);
}

bool policy_choose(struct target *target, enum cause *cause)
{
    *cause = target->exclusion ? target->exclusion
             : is_selected()   ? CAUSE_NONE
                               : CAUSE_NOT_SELECTED;
    if (*cause)
        return false;

    uint64_t index = target->eligible_launches++;
    bool asked_for = policy.settings->launch_count > 0;

    if (!asked_for && !is_scheduled(index))
        return false;
    /* Half of the budget is kept for kernels that have yet to run. */
    bool favoured = asked_for || (index == 0 && target->earlier_namesakes < FAVOURED_SHAPES);

    if (policy.spent_ns < (favoured ? policy.budget_ns : policy.budget_ns / 2))
        return true;
    *cause = CAUSE_SAMPLING_BUDGET;
    return false;
}

void policy_charge(int64_t duration_ns)
{
    policy.spent_ns += MAX(duration_ns, 0);
}
