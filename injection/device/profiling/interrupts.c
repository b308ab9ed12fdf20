#include "injection/device/profiling/interrupts.h"

#include <signal.h>
#include <stddef.h>

#include "base/clock.h"

/* A program may catch Ctrl-C in order to finish its step, so a launch gets this long to end. */
#define GRACE_NS SECOND_NS

static struct sigaction programs_action;
static bool has_wrapped_handler;
static _Atomic int64_t interrupted_ns;

static void on_interrupt(int signal, siginfo_t *info, void *context)
{
    if (interrupted_ns == 0)
        interrupted_ns = clock_monotonic_ns();
    if (programs_action.sa_flags & SA_SIGINFO)
        programs_action.sa_sigaction(signal, info, context);
    else
        programs_action.sa_handler(signal);
}

void interrupts_watch(void)
{
    interrupted_ns = 0;
    has_wrapped_handler = sigaction(SIGINT, NULL, &programs_action) == 0 &&
                          programs_action.sa_handler != SIG_DFL &&
                          programs_action.sa_handler != SIG_IGN;
    if (has_wrapped_handler) {
        struct sigaction ours = programs_action;

        ours.sa_flags |= SA_SIGINFO;
        ours.sa_sigaction = on_interrupt;
        sigaction(SIGINT, &ours, NULL);
    }
}

void interrupts_unwatch(void)
{
    struct sigaction current;

    if (has_wrapped_handler && sigaction(SIGINT, NULL, &current) == 0 &&
        current.sa_sigaction == on_interrupt)
        sigaction(SIGINT, &programs_action, NULL);
}

bool interrupts_allow_more(void)
{
    return interrupted_ns == 0 || clock_monotonic_ns() - interrupted_ns < GRACE_NS;
}
