/*
 * Work that cannot finish yet: kernels that wait for another kernel or for the host, and whatever
 * must follow them. All other work is done as it is submitted, and never comes here. A thread of
 * the driver's retries the backlog for as long as it holds anything.
 */
#pragma once

#include "injection/device/driver/work.h"

/*
 * Does the work once all of `after` is done. `done` gets its ticket, which is 0 if it is done
 * already; only then can the result be the work's own failure.
 */
CUresult backlog_submit(const struct work *work, const struct driver_place *place,
                        const ticket *after, size_t count, ticket *done);

/* Replaces `*all` by a ticket that is done when both it and `other` are. */
CUresult backlog_join(ticket *all, ticket other, const struct driver_place *place);

bool backlog_holds(ticket work);

/*
 * These release the lock while they wait. If nothing can go on for driver_settings.patience_ns,
 * the kernels that wait fail and leave their context faulted. Both return CUDA_SUCCESS.
 */
CUresult backlog_wait(ticket work);
CUresult backlog_wait_for_context(CUcontext context);

/* For the calls that free what a kernel may be using. */
#define WITH_IDLE_CONTEXT(body, ...) \
    WITH_CONTEXT(backlog_wait_for_context(context_current()) ?: (body), __VA_ARGS__)

/* Waits while the backlog is full. */
void backlog_make_room(void);

/* Before code or memory goes away, as at exit. Soon ends any kernel that would hold that up. */
void backlog_clear_context(CUcontext context);
