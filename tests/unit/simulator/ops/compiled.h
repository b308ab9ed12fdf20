/* Repeats a test program's launches from machine code, for each family of architectures. */
#pragma once

#include "simulator/simulator.h"
#include "tests/unit/unit.h"

#define DATA_ADDRESS 0x100000000ULL

/* One block's run over one buffer. Its kernel is called k. */
struct trial {
    const char *source; /* PTX, without the header */
    unsigned threads;
    const void *before, *after;
    size_t bytes;
};

/* Keeps copies of a run from PTX. */
void remember(const struct trial *trial);

/* Runs a kernel on a buffer. The caller frees the result. */
struct sim_result run_kernel(struct sim_kernel *kernel, unsigned threads, void *data, size_t bytes,
                             bool addresses_only);

/*
 * A program's last test. Compiles what was remembered, where ptxas accepts it, and expects the same
 * results from the machine code; and the same counts from a run that skips arithmetic.
 */
void machine_code_gives_the_same(void **state);
