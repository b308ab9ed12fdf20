/*
 * Learns how an instruction's address moves across a grid, from the blocks that were run.
 *
 * An address is taken to be a sum of terms, each a stride times floor(index / divisor) along one
 * axis. Divisors other than 1 express division and modulo, grouped tile orders and Morton order.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_STRIDE_TERMS 24

struct stride_term {
    uint32_t axis, divisor;
    double stride_bytes;
};

struct strides {
    double origin;
    size_t count;
    struct stride_term terms[MAX_STRIDE_TERMS];
};

struct observation {
    uint32_t block[3];
    double address;
    double weight; /* how many of the grid's blocks it stands for */
};

/* The first observations decide the strides, and the rest check them, so put the typical first. */
struct observations {
    const uint32_t *grid;
    const struct observation *items;
    size_t count; /* at least 1 */
};

/*
 * Finds strides that explain nearly all of the grid. Each set of divisors uses up one of `trials`.
 */
bool strides_fit(struct strides *strides, struct observations seen, unsigned *trials);
/* The same with the divisors that `strides` has already. */
bool strides_refit(struct strides *strides, struct observations seen);
/* Finds a straight line that the addresses stay close to. */
bool strides_fit_trend(struct strides *strides, struct observations seen, double tolerance_bytes);

/* Whether these blocks are enough to learn a stride along every axis, and then to check it. */
bool observations_span_grid(struct observations seen);

bool strides_move_alike(const struct strides *a, const struct strides *b);

static inline double strides_predict(const struct strides *strides, const uint32_t block[3])
{
    double address = strides->origin;

    for (const struct stride_term *term = strides->terms; term < strides->terms + strides->count;
         term++) {
        uint32_t digit = block[term->axis] / term->divisor;

        address += term->stride_bytes * digit;
    }
    return address;
}
