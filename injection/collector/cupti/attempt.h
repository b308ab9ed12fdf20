/* A sequence of driver and CUPTI calls that remembers where it failed. */
#pragma once

#include "injection/collector/cupti/api.h"

/*
 * The first call to fail in a sequence, as diagnose_failure takes it. Zeroed, nothing has failed.
 * `announce`, if set, hears of each call before it is made.
 */
struct attempt {
    const char *call;
    int code;
    const char *detail; /* static; set where the code is ours, and not CUPTI's */
    void (*announce)(const char *call);
};

/* Both return whether the code is success. */
bool attempt_check(struct attempt *attempt, const char *call, int code);
bool attempt_refuse(struct attempt *attempt, const char *call, int code, const char *detail);
/* Never NULL. */
const char *attempt_describe(const struct attempt *attempt);

#define ATTEMPT(attempt, api, function, ...)                         \
    ((attempt)->announce ? (attempt)->announce(#function) : (void)0, \
     attempt_check(attempt, #function, (int)(api).function(__VA_ARGS__)))
