/*
 * The driver, tracing and counters as the collector uses them, tried step by step on an empty
 * kernel. Each step prints what it finds, as analysis/system/probe.h describes, and is false once
 * `trial.attempt` holds a failure.
 */
#pragma once

#include "injection/collector/counters/session.h"

struct trial {
    struct attempt attempt;
    int device;
    CUcontext context;
    CUfunction kernel;
    struct counter_config config;

    /* What the callback does around the next launch of a kernel or a graph. */
    bool wants_counters, counting;
    enum nesting nesting;
    struct counter_session session;

    /* Of the latest launch. */
    _Atomic uint32_t correlation_id;
    _Atomic unsigned timed_records, untimed_records, correlated_records;
    bool needed_force; /* a plain flush left its record with CUPTI */
};

extern struct trial trial;

/* Prints a line, and flushes it. */
PRINTF_LIKE(1, 2) void trial_say(const char *format, ...);

/* The steps, in order. */
bool trial_start_driver(void);
bool trial_load_cupti(const char *path);
bool trial_subscribe(void);
bool trial_load_kernel(void);
bool trial_trace(void);
bool trial_count(void);

/* Launches the kernel, waits for it and collects its record. */
bool trial_launch(void);
/* "timed", "untimed" or "none": what came of the latest launch's record. */
const char *trial_record_fate(void);

/* Prints the failure if there was one, and ends the process. */
_Noreturn void trial_end(void);
