/* Experiments with the range profiler. */
#include "base/clock.h"
#include "injection/collector/cupti/activity.h"
#include "tests/gpu/experiments/experiments.h"

enum { TIMED_SESSIONS = 10, GRAPH_KERNELS = 2 };

static bool start_tracing(void)
{
    return trial_subscribe() && trial_load_kernel() && trial_trace();
}

static void time_sessions(void)
{
    int64_t began_ns = clock_monotonic_ns();

    trial.attempt.announce = NULL;
    trial.wants_counters = true;
    for (int i = 0; i < TIMED_SESSIONS; i++)
        if (!trial_launch())
            return;
    trial_say("session_us=%lld",
              (clock_monotonic_ns() - began_ns) / TIMED_SESSIONS / MICROSECOND_NS);
}

void experiment_session(void)
{
    struct counter_session idle;

    if (!start_tracing() || !trial_count())
        return;
    if (counter_session_open(&idle, &trial.config, trial.context, trial.nesting, &trial.attempt) &&
        trial_launch())
        trial_say("record_while_stopped=%s", trial_record_fate());
    if (counter_session_close(&idle, &trial.attempt) && trial_launch())
        trial_say("record_after_disable=%s", trial_record_fate());
    time_sessions();
}

static bool make_linear_graph(CUgraphExec *executable)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {trial.kernel, 1, 1, 1, 32, 1, 1};
    CUgraphNode nodes[GRAPH_KERNELS];
    CUgraph graph;

    if (!CALL_DRIVER(cuGraphCreate, &graph, 0))
        return false;
    for (size_t i = 0; i < GRAPH_KERNELS; i++) {
        const CUgraphNode *previous = i > 0 ? &nodes[i - 1] : NULL;

        if (!CALL_DRIVER(cuGraphAddKernelNode, &nodes[i], graph, previous, previous ? 1 : 0,
                         &kernel))
            return false;
    }
    return CALL_DRIVER(cuGraphInstantiateWithFlags, executable, graph, 0);
}

void experiment_graph(void)
{
    CUgraphExec graph;

    if (!start_tracing() || !trial_count() || !make_linear_graph(&graph))
        return;
    trial.wants_counters = true;
    trial.session.ranges = 0;
    if (CALL_DRIVER(cuGraphLaunch, graph, NULL) && CALL_DRIVER(cuCtxSynchronize, ))
        trial_say("kernels=%d\nranges=%zu", GRAPH_KERNELS, trial.session.ranges);
}

void experiment_refusal(void)
{
    struct attempt refusal = {0};

    if (!start_tracing() ||
        counter_config_for_device(&trial.config, trial.context, trial.device, &refusal))
        return;
    trial_say("refused_by=%s", refusal.call);
    if (trial_launch())
        trial_say("record_after_refusal=%s", trial_record_fate());
    if (activity_enable(&trial.attempt) && trial_launch())
        trial_say("record_after_enabling=%s", trial_record_fate());
}
