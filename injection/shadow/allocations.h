/*
 * The program's allocations, learned by watching it make them, for simulations that may not ask the
 * driver. Thread-safe.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

struct seen_allocation {
    uint64_t base, bytes;
    bool is_pinned; /* host memory */
};

/* Replaces any that it overlaps. */
void allocations_add(struct seen_allocation allocation);
void allocations_remove(uint64_t address);

/* False if no known allocation holds the address. */
bool allocations_find(uint64_t address, struct seen_allocation *found);

/* By page, modulo their number: whether pinned memory has ever lain there. */
#define PINNED_PAGE_BYTES (2 * MIB)
extern atomic_bool pinned_pages[1 << 18];

/* Takes no lock, so it can be asked of every pointer of every launch. */
static inline bool allocations_may_be_pinned(uint64_t address)
{
    return pinned_pages[address / PINNED_PAGE_BYTES % COUNT_OF(pinned_pages)];
}

bool allocations_is_pinned(uint64_t address);
