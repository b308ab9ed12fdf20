/*
 * The program's allocations, learned by watching it make them, for simulations that may not ask the
 * driver. Thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct seen_allocation {
    uint64_t base, bytes;
    bool is_pinned; /* host memory */
};

/* Replaces any that it overlaps. */
void allocations_add(struct seen_allocation allocation);
void allocations_remove(uint64_t address);

/* False if no known allocation holds the address. */
bool allocations_find(uint64_t address, struct seen_allocation *found);

/* For every pointer of every launch, so it takes a lock only near pinned memory. */
bool allocations_is_pinned(uint64_t address);
