/*
 * From facts to root causes. Everything here is a pure function of its arguments, so `doctor`,
 * `explain` and the notes of `run` agree, wherever and whenever they are asked.
 */
#pragma once

#include "analysis/system/facts.h"
#include "schemas/tables/cause.h"

/* The strings are static or in the caller's arena, and never NULL. */
struct diagnosis {
    enum cause cause;
    enum who who;
    const char *explanation; /* the table's sentence */
    const char *evidence;    /* what on this host shows it; may be empty */
    const char *fix;         /* prose, fitted to the platform */
    const char *commands;    /* shell lines that apply the fix, each ending in \n; may be empty */
    const char *still_works; /* may be empty */
};

/* In place of a result code, for a call that never returned one. */
enum { CALL_CRASHED = -1, CALL_TIMED_OUT = -2 };

/*
 * The root cause of a failed call. The call's name says what kind of code it returns: "cupti..." a
 * CUptiResult, "cuda..." a cudaError_t, "cu..." a CUresult. A library that could not be found or
 * loaded is the call "libcuda" or "libcupti", with any code, and a CUPTI that is too old for
 * counters is "cupti-range-profiler". There is always an answer.
 */
struct diagnosis diagnose_failure(const struct facts *facts, const char *call, int code,
                                  struct arena *arena);

/* Any cause that a profile stored, with the evidence and the fix that these facts add to it. */
struct diagnosis diagnose_cause(const struct facts *facts, enum cause cause, struct arena *arena);

/*
 * Why a run recorded no launch and no failure, from facts_collect and facts_add_command.
 * `cuda_initialized` says whether any process got as far as the driver injecting warpstat.
 */
struct diagnosis diagnose_empty_profile(const struct facts *facts, bool cuda_initialized,
                                        struct arena *arena);
