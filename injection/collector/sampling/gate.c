#include "injection/collector/sampling/gate.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"

#define POLL_NS (50 * MICROSECOND_NS)

static struct {
    pthread_mutex_t lock; /* held for nanoseconds, so a short spin beats a sleep */
    pthread_cond_t opened;
    const struct device *closed;
    unsigned open_captures;
    /* Two counts, so that entering, which holds the lock, needs no atomic addition. */
    uint32_t entered[DEVICE_LIMIT];
    _Atomic uint32_t left[DEVICE_LIMIT];
} gate = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};

void gate_init(void)
{
    thread_condition_init(&gate.opened);
}

void gate_lock(void)
{
    pthread_mutex_lock(&gate.lock);
}

void gate_unlock(void)
{
    pthread_mutex_unlock(&gate.lock);
}

/* A thread cancelled here would die with the lock. */
static COLD void wait_for_opening(void)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_cond_wait(&gate.opened, &gate.lock);
    pthread_setcancelstate(cancel_state, NULL);
}

bool gate_enter(const struct device *device)
{
    gate_lock();
    while (gate.closed == device)
        wait_for_opening();
    gate.entered[device->ordinal]++;
    return gate.open_captures > 0;
}

void gate_leave(const struct device *device)
{
    gate.left[device->ordinal]++;
}

uint64_t gate_launches_inside(void)
{
    uint64_t total = 0;

    for (size_t i = 0; i < DEVICE_LIMIT; i++)
        total += gate.entered[i] - gate.left[i];
    return total;
}

enum cause gate_close(const struct device *device, int64_t deadline_ns)
{
    gate_lock();
    while (gate.closed && thread_wait_until(&gate.opened, &gate.lock, deadline_ns))
        continue;
    enum cause cause = gate.closed          ? CAUSE_DEVICE_NOT_IDLE
                       : gate.open_captures ? CAUSE_CAPTURE_OPEN
                                            : CAUSE_NONE;

    if (!cause)
        gate.closed = device;
    uint32_t admitted = gate.entered[device->ordinal];
    gate_unlock();

    while (!cause && gate.left[device->ordinal] != admitted) {
        if (clock_monotonic_ns() >= deadline_ns) {
            gate_open();
            return CAUSE_DEVICE_NOT_IDLE;
        }
        clock_sleep_ns(POLL_NS);
    }
    return cause;
}

void gate_open(void)
{
    gate_lock();
    gate.closed = NULL;
    pthread_cond_broadcast(&gate.opened);
    gate_unlock();
}

void gate_capture_begin(void)
{
    gate_lock();
    while (gate.closed)
        wait_for_opening();
    gate.open_captures++;
    gate_unlock();
}

void gate_capture_end(void)
{
    gate_lock();
    gate.open_captures -= gate.open_captures > 0;
    gate_unlock();
}
