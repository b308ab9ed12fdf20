/* The three things that a sampled launch waits for. A deadline of 0 has always passed. */
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "injection/collector/counters/turn.h"
#include "injection/collector/sampling/gate.h"
#include "injection/gpu/worker.h"
#include "tests/unit/unit.h"

static int64_t patiently(void)
{
    return clock_monotonic_ns() + 300 * SECOND_NS;
}

TEST(a_gpu_has_one_turn_at_a_time)
{
    struct turn first = {0}, second = {0}, elsewhere = {0};
    char gpu[32], other_gpu[32];

    snprintf(gpu, sizeof gpu, "test-%d-a", getpid());
    snprintf(other_gpu, sizeof other_gpu, "test-%d-b", getpid());
    assert_true(turn_take(&first, gpu, 0));
    assert_false(turn_take(&second, gpu, 0));
    assert_false(second.held);
    assert_true(turn_take(&elsewhere, other_gpu, 0));
    turn_give_back(&first);
    assert_true(turn_take(&second, gpu, 0));
    turn_give_back(&second);
    turn_give_back(&elsewhere);
}

TEST(the_gate_closes_on_an_empty_device_alone)
{
    const struct device first = {.ordinal = 0}, second = {.ordinal = 1};

    gate_init();
    gate_enter(&first);
    gate_unlock();
    assert_int_equal(gate_close(&first, 0), CAUSE_DEVICE_NOT_IDLE);
    assert_int_equal(gate_close(&second, 0), CAUSE_NONE);

    /* Another device's launches go on, but are not sampled meanwhile. */
    gate_enter(&first);
    gate_unlock();
    gate_leave(&first);
    gate_leave(&first);
    assert_int_equal(gate_close(&first, 0), CAUSE_DEVICE_NOT_IDLE);
    gate_open();

    gate_capture_begin();
    assert_int_equal(gate_close(&first, 0), CAUSE_CAPTURE_OPEN);
    gate_capture_end();
    assert_int_equal(gate_close(&first, 0), CAUSE_NONE);
    gate_open();
}

struct blocked_job {
    sem_t released, discarded;
    bool saw_abandonment;
};

static void block(void *argument)
{
    struct blocked_job *job = argument;

    sem_wait(&job->released);
    job->saw_abandonment = worker_is_abandoned();
}

static void discard(void *argument)
{
    sem_post(&((struct blocked_job *)argument)->discarded);
}

TEST(the_worker_recovers_from_an_abandoned_job)
{
    static struct blocked_job blocked;
    const struct worker_job job = {NULL, block, discard, &blocked};

    sem_init(&blocked.released, 0, 0);
    sem_init(&blocked.discarded, 0, 0);
    assert_int_equal(worker_run(&job, 0), WORKER_ABANDONED);
    assert_int_equal(worker_run(&job, 0), WORKER_NOT_STARTED);
    sem_post(&blocked.released);
    sem_wait(&blocked.discarded);
    assert_true(blocked.saw_abandonment);

    sem_post(&blocked.released);
    assert_int_equal(worker_run(&job, patiently()), WORKER_FINISHED);
    assert_false(blocked.saw_abandonment);
    assert_int_equal(sem_trywait(&blocked.discarded), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_has_one_turn_at_a_time),
        cmocka_unit_test(the_gate_closes_on_an_empty_device_alone),
        cmocka_unit_test(the_worker_recovers_from_an_abandoned_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
