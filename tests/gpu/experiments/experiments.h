/*
 * Questions that NVIDIA's documents leave open, each put to the GPU in a process of its own. They
 * print KEY=VALUE lines, and start with the driver and CUPTI loaded.
 */
#pragma once

#include <dlfcn.h>

#include "injection/collector/probe/trial.h"
#include "injection/gpu/driver.h"

#define QUOTED(name) #name
/* A function that warpstat itself does not bind; NULL if the library lacks it. */
#define FUNCTION_OF(api, name) \
    ((__typeof__(name) *)dlsym(dlopen((api).path, RTLD_NOW | RTLD_NOLOAD), QUOTED(name)))
/* The same as ATTEMPT, for such a function that every driver has. */
#define CALL_DRIVER(name, ...)      \
    (trial.attempt.announce(#name), \
     attempt_check(&trial.attempt, #name, (int)FUNCTION_OF(driver, name)(__VA_ARGS__)))

/* What becomes of records around a counter session, and what one costs. */
void experiment_session(void);
/* Whether each kernel of a graph yields a range. */
void experiment_graph(void);
/* Whether a refused profiler call switches records off. */
void experiment_refusal(void);
/* Whether CUPTI's SASS metrics count anything for this user. */
void experiment_sass(void);
/* Whether the driver knows, by name, the addresses that kernels read from constant bank 4. */
void experiment_variables(void);
/* Whether the driver lays a tensor map out as ptxas does. */
void experiment_tensor_map(void);
