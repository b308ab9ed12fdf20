#include "injection/collector/launch/launches.h"

#include <errno.h>
#include <pthread.h>

#include "base/array.h"
#include "injection/collector/cupti/contexts.h"
#include "injection/collector/cupti/rivals.h"
#include "injection/collector/launch/decode.h"
#include "injection/collector/launch/faults.h"
#include "injection/collector/launch/rejected.h"
#include "injection/collector/launch/window.h"
#include "injection/collector/sampling/gate.h"
#include "injection/collector/sampling/policy.h"
#include "injection/collector/sampling/sampler.h"
#include "injection/gpu/origins.h"
#include "injection/recorder/nvtx.h"

struct sampled_span {
    const char *name; /* NULL once claimed */
    uint32_t correlation_id;
    int64_t start_ns, end_ns;
};

/* Guarded by the gate's lock. */
static struct {
    uint64_t expected_records;
    ARRAY(struct sampled_span) sampled_spans;
    struct tag_ring ring;
} ledger;

static _Atomic uint32_t rival_checks_asked;

/* The launch that this thread is in. */
static _Thread_local struct pending_launch {
    unsigned depth; /* CUPTI may launch kernels of its own inside ours */
    bool chosen, expected;
    uint32_t rival_checks; /* the value of rival_checks_asked that this thread has obeyed */
    /* This thread's origin_in_progress and errno, which are slow to look up. */
    uint32_t *origin;
    int *error_number;
    const struct device *device;
    struct target *target; /* NULL for a graph */
    struct sampled_launch sample;
    size_t span;
} pending;

static void add_tag(struct tag tag)
{
    if (tag.correlation_id)
        tags_add(&ledger.ring, tag);
}

/* With the lock held, and inside the gate. A captured launch becomes a node, and has no record. */
static inline void let_trace(struct pending_launch *launch, struct tag tag, bool is_captured)
{
    launch->expected = !is_captured;
    ledger.expected_records += launch->expected;
    add_tag(tag);
}

static COLD void try_sample(struct pending_launch *launch, const struct launch_call *call,
                            struct tag tag)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    gate_leave(launch->device);
    rivals_check_thread(); /* before a call of ours replaces the thread's last error */
    tag.cause = sampler_begin(&launch->sample, call);
    if (launch->sample.counted) {
        gate_lock();
        tag.counted = true;
        launch->sample.target->last_counted = launch->sample.ordinal + 1;
        add_tag(tag);
        launch->span = ledger.sampled_spans.count;
        (void)array_push(&ledger.sampled_spans,
                         (struct sampled_span){launch->sample.target->name, tag.correlation_id,
                                               launch->sample.start_ns, INT64_MAX});
    } else {
        bool is_captured = gate_enter(launch->device);

        let_trace(launch, tag, is_captured);
    }
    gate_unlock();
    pthread_setcancelstate(cancel_state, NULL);
}

static void finish_sample(struct pending_launch *launch, bool launched)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    sampler_end(&launch->sample, launched);
    gate_lock();
    if (launch->sample.counted && launch->span < ledger.sampled_spans.count)
        ledger.sampled_spans.items[launch->span].end_ns = launch->sample.end_ns;
    gate_unlock();
    pthread_setcancelstate(cancel_state, NULL);
}

static COLD void plan_sample(struct pending_launch *launch, struct launch_class *class,
                             uint32_t range_id)
{
    struct target *target = launch->target;

    launch->chosen = true;
    launch->sample = (struct sampled_launch){target, target->launches - 1, range_id,
                                             policy_take_turn(target, class)};
}

/* It may wait for the worker, and a thread must not be cancelled there. */
static COLD void find_outline(struct target *target, const struct launch_call *call)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    sampler_outline(target, call);
    pthread_setcancelstate(cancel_state, NULL);
}

static uint64_t find_key(struct target *target, const struct launch_call *call)
{
    if (!target->outline)
        find_outline(target, call);

    const struct outline *outline = target->outline;

    return outline->key.field_count ? arguments_hash(call, &outline->kernel, &outline->key) : 0;
}

static COLD void meet_thread(struct pending_launch *launch)
{
    launch->origin = &origin_in_progress;
    launch->error_number = &errno;
}

static COLD void check_for_rivals(struct pending_launch *launch)
{
    launch->rival_checks = rival_checks_asked;
    rivals_check_thread();
}

/* A graph, or a kernel past the limit on targets. */
static COLD void enter_unknown(struct pending_launch *launch, CUpti_CallbackId id,
                               const CUpti_CallbackData *data, struct tag tag, bool is_kernel)
{
    if (is_kernel)
        tag.cause = policy_refusal() ?: CAUSE_TOO_MANY_SHAPES;
    *launch->origin = ORIGIN_UNKNOWN;
    launch->device = context_device(data->context);

    bool is_captured = gate_enter(launch->device);

    tag.is_graph = !is_kernel && !is_captured;
    if (tag.is_graph && !tag.outside_window)
        graphs_count_launch(decode_graph(id, data));
    launch->expected = is_kernel && !is_captured;
    ledger.expected_records += launch->expected;
    add_tag(tag);
    gate_unlock();
}

/* With the lock held, which it drops. */
static COLD void enter_node(struct pending_launch *launch, const struct launch_call *call,
                            struct tag tag)
{
    int cancel_state;

    tag.cause = launch->target->exclusion ?: CAUSE_CAPTURE_OPEN;
    let_trace(launch, tag, true);
    gate_unlock();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    struct graph_node node = sampler_note_node(launch->target, call);

    gate_lock();
    if (node.class)
        graphs_capture_node(node);
    gate_unlock();
    pthread_setcancelstate(cancel_state, NULL);
}

static void enter_target(struct pending_launch *launch, struct target *target,
                         const struct launch_call *call, struct tag tag)
{
    uint64_t key = target->exclusion || tag.outside_window ? 0 : find_key(target, call);
    enum cause cause = CAUSE_NONE;

    *launch->origin = target->origin;
    launch->device = target->device;
    tag.target = target->number;
    if (gate_enter(target->device)) {
        enter_node(launch, call, tag);
        return;
    }
    target->launches++;

    struct launch_class *due = tag.outside_window ? NULL : policy_count(target, key, &cause);

    if (due) {
        plan_sample(launch, due, tag.range_id);
        gate_unlock();
        try_sample(launch, call, tag);
    } else {
        tag.cause = cause;
        let_trace(launch, tag, false);
        gate_unlock();
    }
}

/* Not inlined, so that the way out of a launch does not pay for this one's frame. */
static __attribute__((noinline)) void enter(struct pending_launch *launch, CUpti_CallbackId id,
                                            const CUpti_CallbackData *data)
{
    if (!launch->origin)
        meet_thread(launch);

    int saved_errno = *launch->error_number;
    struct launch_call call;
    bool is_kernel = decode_launch(id, data, &call);
    struct target *target = is_kernel ? targets_find(&call, data->symbolName) : NULL;
    struct tag tag = {.correlation_id = data->correlationId, .outside_window = !window_is_open()};

    if (launch->rival_checks != rival_checks_asked)
        check_for_rivals(launch);
    if (!tag.outside_window)
        tag.range_id = nvtx_current_range();
    launch->target = target;
    launch->chosen = false;
    if (target)
        enter_target(launch, target, &call, tag);
    else
        enter_unknown(launch, id, data, tag, is_kernel);
    *launch->error_number = saved_errno;
}

/* With the lock held. */
static void expect_no_record(const struct pending_launch *launch, uint32_t correlation_id)
{
    struct tag *tag = tags_find(&ledger.ring, correlation_id);

    ledger.expected_records -= launch->expected;
    if (tag)
        tag->is_graph = false;
}

static COLD void leave_sampled_or_failed(struct pending_launch *launch,
                                         const CUpti_CallbackData *data)
{
    CUresult result = *(const CUresult *)data->functionReturnValue;
    int saved_errno = errno;
    bool launched = result == CUDA_SUCCESS;

    if (launch->chosen)
        finish_sample(launch, launched);
    if (!launched)
        faults_note(result);
    if (!launched && launch->target)
        rejected_note(launch->target, result);
    if (!launch->chosen || !launch->sample.counted) {
        gate_lock();
        if (!launched)
            expect_no_record(launch, data->correlationId);
        gate_unlock();
        gate_leave(launch->device);
    }
    launch->depth = 0;
    errno = saved_errno;
}

static void leave(struct pending_launch *launch, const CUpti_CallbackData *data)
{
    *launch->origin = ORIGIN_UNKNOWN;
    if (launch->chosen || *(const CUresult *)data->functionReturnValue != CUDA_SUCCESS) {
        leave_sampled_or_failed(launch, data);
    } else {
        launch->depth = 0;
        gate_leave(launch->device);
    }
}

void launches_on_launch(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    struct pending_launch *launch = &pending;

    /* Or GCC works the thread's address out anew at each use, with a call into the loader. */
    __asm__("" : "+r"(launch));
    if (data->callbackSite == CUPTI_API_ENTER) {
        if (launch->depth++ == 0)
            enter(launch, id, data);
    } else if (launch->depth == 1) {
        leave(launch, data);
    } else if (launch->depth > 1) {
        launch->depth--;
    }
}

void launches_find_tags(struct tag *tags, size_t count)
{
    gate_lock();
    for (struct tag *tag = tags; tag < tags + count; tag++) {
        struct tag *found =
            tag->correlation_id ? tags_find(&ledger.ring, tag->correlation_id) : NULL;

        if (found)
            found->answered = true;
        *tag = found ? *found : (struct tag){0};
    }
    gate_unlock();
}

bool launches_claim_sampled(const char *name, uint32_t correlation_id, int64_t start_ns)
{
    bool claimed = false;

    gate_lock();
    array_each (span, &ledger.sampled_spans) {
        bool in_span = start_ns == 0 || (start_ns >= span->start_ns && start_ns <= span->end_ns);

        claimed = (correlation_id ? span->correlation_id == correlation_id : in_span) &&
                  string_equal(span->name, name);
        if (claimed) {
            span->name = NULL;
            break;
        }
    }
    gate_unlock();
    return claimed;
}

uint64_t launches_expected_records(void)
{
    gate_lock();
    uint64_t count = ledger.expected_records - MIN(ledger.expected_records, gate_launches_inside());
    gate_unlock();
    return count;
}

uint64_t launches_unanswered_graphs(void)
{
    gate_lock();
    uint64_t count = tags_unanswered_graphs(&ledger.ring);
    gate_unlock();
    return count;
}

void launches_check_for_rivals(void)
{
    rival_checks_asked++;
}
