/* Runs a few PTX statements through the simulator's public interface. */
#pragma once

#include <string.h>

#include "simulator/lanes/lanes.h"
#include "tests/unit/simulator/ops/compiled.h"

/*
 * Runs `body` in one block. It finds `data` at the address in register `base`, its thread's number
 * in `id`, and 4 KiB of shared memory in `tile`. The caller frees the result. One that
 * finishes is remembered, for machine_code_gives_the_same.
 */
struct sim_result run_block(const char *body, unsigned threads, void *data, size_t bytes);
/* The same, for a body that calls `functions`. */
struct sim_result run_with_functions(const char *functions, const char *body, unsigned threads,
                                     void *data, size_t bytes);
/* The same, for a launch that must finish. */
void run_to_end(const char *body, unsigned threads, void *data, size_t bytes);

struct sample {
    uint64_t a, b, c, e; /* sources */
    uint64_t d;          /* the result */
};

/*
 * Runs `statements` once for each sample. Its values are in a, b, c, e and d as 32 bits, in A to E
 * as 64, and in ah to eh as 16. p and q are free predicates. The result is all of d's forms, ORed.
 */
void evaluate(const char *statements, struct sample *samples, size_t count);

/* Evaluates one sample. */
#define assert_gives(statements, expected, ...) \
    assert_sample(statements, (struct sample){__VA_ARGS__, .d = (expected)})
void assert_sample(const char *statements, struct sample sample);

typedef uint64_t reference_function(const struct sample *sample, const void *context);

struct comparison {
    const char *statements;
    reference_function *reference;
    const void *context;
    const uint64_t *edges;
    size_t edge_count;
    uint64_t (*canonical)(uint64_t result); /* may be NULL */
};

/* Tries every pair of edges in a and b, with other edges in c and e; then seeded random values. */
void assert_agrees(const struct comparison *comparison);
