#include "injection/collector/launch/launches.h"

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
    uint32_t *origin;      /* this thread's origin_in_progress, which is slow to look up */
    const struct device *device;
    const struct target *target; /* NULL for a graph */
    struct sampled_launch sample;
    size_t span;
} pending;

static void add_tag(struct tag tag)
{
    if (tag.correlation_id)
        tags_add(&ledger.ring, tag);
}

/* With the lock held, and inside the gate. */
static void let_trace(struct pending_launch *launch, struct tag tag, bool is_kernel)
{
    launch->expected = is_kernel && !gate_is_capturing();
    ledger.expected_records += launch->expected;
    tag.is_graph = !is_kernel && !gate_is_capturing();
    add_tag(tag);
}

static void try_sample(struct pending_launch *launch, const struct launch_call *call,
                       struct tag tag)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    gate_leave(launch->device);
    rivals_check_thread(); /* before a call of ours replaces the thread's last error */
    tag.cause = sampler_begin(&launch->sample, call);
    gate_lock();
    if (launch->sample.counted) {
        tag.counted = true;
        launch->sample.target->last_counted = launch->sample.ordinal + 1;
        add_tag(tag);
        launch->span = ledger.sampled_spans.count;
        (void)array_push(&ledger.sampled_spans,
                         (struct sampled_span){launch->sample.target->name, tag.correlation_id,
                                               launch->sample.start_ns, INT64_MAX});
    } else {
        gate_enter(launch->device);
        let_trace(launch, tag, true);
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

/* With the lock held. Whether to sample the launch. */
static bool choose(struct pending_launch *launch, struct target *target, uint64_t key,
                   struct tag *tag)
{
    uint64_t ordinal = target->launches++;
    enum cause cause = CAUSE_NONE;
    struct choice choice =
        tag->outside_window ? (struct choice){0} : policy_choose(target, key, &cause);

    if (choice.class)
        launch->sample = (struct sampled_launch){target, ordinal, tag->range_id, choice};
    tag->cause = cause;
    return choice.class;
}

/* The step may wait for the worker, and a thread must not be cancelled there. */
static void with_cancelling_off(void (*step)(struct target *, const struct launch_call *),
                                struct target *target, const struct launch_call *call)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    step(target, call);
    pthread_setcancelstate(cancel_state, NULL);
}

static uint64_t find_key(struct target *target, const struct launch_call *call)
{
    if (!target->outline)
        with_cancelling_off(sampler_outline, target, call);

    const struct outline *outline = target->outline;

    return outline->key.field_count ? arguments_hash(call, &outline->kernel, &outline->key) : 0;
}

static void enter(struct pending_launch *launch, CUpti_CallbackId id,
                  const CUpti_CallbackData *data)
{
    struct launch_call call;
    bool is_kernel = decode_launch(id, data, &call);
    struct target *target = is_kernel ? targets_find(&call, data->symbolName) : NULL;
    struct tag tag = {.correlation_id = data->correlationId, .outside_window = !window_is_open()};

    if (launch->rival_checks != rival_checks_asked) {
        launch->rival_checks = rival_checks_asked;
        rivals_check_thread();
    }
    if (!tag.outside_window)
        tag.range_id = nvtx_current_range();
    if (is_kernel && !target)
        tag.cause = policy_refusal() ? policy_refusal() : CAUSE_TOO_MANY_SHAPES;
    if (!launch->origin)
        launch->origin = &origin_in_progress;
    *launch->origin = target ? target->origin : ORIGIN_UNKNOWN;
    launch->target = target;
    launch->device = target ? target->device : context_device(data->context);

    uint64_t key =
        target && !target->exclusion && !tag.outside_window ? find_key(target, &call) : 0;

    gate_lock();
    gate_enter(launch->device);

    bool is_node = target && gate_is_capturing();

    tag.target = target ? target->number : 0;
    if (is_node)
        tag.cause = target->exclusion ? target->exclusion : CAUSE_CAPTURE_OPEN;
    launch->chosen = target && !is_node && choose(launch, target, key, &tag);
    if (!launch->chosen)
        let_trace(launch, tag, is_kernel);
    gate_unlock();
    if (launch->chosen)
        try_sample(launch, &call, tag);
    else if (is_node)
        with_cancelling_off(sampler_note_node, target, &call);
}

static void leave(struct pending_launch *launch, const CUpti_CallbackData *data)
{
    CUresult result = *(const CUresult *)data->functionReturnValue;
    bool launched = result == CUDA_SUCCESS;

    *launch->origin = ORIGIN_UNKNOWN;
    if (launch->chosen)
        finish_sample(launch, launched);
    if (!launched)
        faults_note(result);
    if (!launched && launch->target)
        rejected_note(launch->target, result);
    if (launch->chosen && launch->sample.counted)
        return;
    if (launch->expected && !launched) {
        gate_lock();
        ledger.expected_records--;
        gate_unlock();
    }
    gate_leave(launch->device);
}

void launches_on_launch(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    struct pending_launch *launch = &pending;

    /* Or GCC works the thread's address out anew at each use, with a call into the loader. */
    __asm__("" : "+r"(launch));
    if (data->callbackSite == CUPTI_API_ENTER) {
        if (launch->depth++ == 0)
            enter(launch, id, data);
    } else if (launch->depth > 0) {
        if (launch->depth == 1)
            leave(launch, data);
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
