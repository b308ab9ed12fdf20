#include "simulator/traffic/strides.h"

#include <math.h>

#include "base/macros.h"

/* The share of a grid that may stray, as its edges do where addresses are clamped or wrap. */
#define TOLERATED_MISSES 0.125
/* Many divisors are tried, so some must be confirmed by this many further blocks. */
#define CONFIRMATIONS 3
#define MAX_DIVISORS 96
#define NEGLIGIBLE 1e-7

/* Linear equations in echelon form: a coefficient for each term, and then the address. */
struct equations {
    size_t rank;
    size_t pivots[MAX_STRIDE_TERMS];
    double rows[MAX_STRIDE_TERMS][MAX_STRIDE_TERMS + 1];
};

/* Adds the move from one observation to another, unless it follows from those before. */
static void add_equation(struct equations *equations, const struct strides *strides,
                         const struct observation *from, const struct observation *to)
{
    double *row = equations->rows[equations->rank];
    size_t count = strides->count, pivot = 0;

    for (size_t i = 0; i < count; i++) {
        struct stride_term term = strides->terms[i];
        int64_t before = from->block[term.axis] / term.divisor;
        int64_t after = to->block[term.axis] / term.divisor;

        row[i] = (double)(after - before);
    }
    row[count] = to->address - from->address;
    for (size_t earlier = 0; earlier < equations->rank; earlier++) {
        const double *other = equations->rows[earlier];
        double factor = row[equations->pivots[earlier]] / other[equations->pivots[earlier]];

        for (size_t i = 0; i <= count; i++)
            row[i] -= factor * other[i];
    }
    for (size_t i = 1; i < count; i++)
        pivot = fabs(row[i]) > fabs(row[pivot]) ? i : pivot;
    if (fabs(row[pivot]) > NEGLIGIBLE)
        equations->pivots[equations->rank++] = pivot;
}

/* Sets the strides, leaving those that nothing decides at 0. Returns how many were decided. */
static size_t solve(struct strides *strides, struct observations seen)
{
    struct equations equations;

    equations.rank = 0;
    for (size_t i = 1; i < seen.count && equations.rank < strides->count; i++)
        add_equation(&equations, strides, &seen.items[0], &seen.items[i]);
    for (size_t i = 0; i < strides->count; i++)
        strides->terms[i].stride_bytes = 0;
    for (size_t index = equations.rank; index--;) {
        const double *row = equations.rows[index];
        double rest = row[strides->count];

        for (size_t i = 0; i < strides->count; i++)
            rest -= row[i] * strides->terms[i].stride_bytes;
        strides->terms[equations.pivots[index]].stride_bytes = rest / row[equations.pivots[index]];
    }
    return equations.rank;
}

/*
 * Passes the strides through the first observation. Returns how many they meet, or 0 for too few.
 */
static size_t verify(struct strides *strides, struct observations seen, double tolerance_bytes)
{
    double weight = 0, missed = 0;
    size_t met = 0;

    strides->origin = 0;
    strides->origin = seen.items[0].address - strides_predict(strides, seen.items[0].block);
    for (size_t i = 0; i < seen.count; i++)
        weight += seen.items[i].weight;
    for (const struct observation *each = seen.items; each < seen.items + seen.count; each++) {
        if (fabs(strides_predict(strides, each->block) - each->address) <= tolerance_bytes)
            met++;
        else if ((missed += each->weight) > TOLERATED_MISSES * weight)
            return 0;
    }
    return met;
}

static bool has_divisors(const struct strides *strides)
{
    return strides->count && strides->terms[strides->count - 1].divisor > 1;
}

bool strides_refit(struct strides *strides, struct observations seen)
{
    size_t decided = solve(strides, seen);

    for (size_t i = 0; i < strides->count; i++)
        strides->terms[i].stride_bytes = round(strides->terms[i].stride_bytes);
    if (!has_divisors(strides))
        return verify(strides, seen, 0) > 0;
    return decided == strides->count && verify(strides, seen, 0) > decided + CONFIRMATIONS;
}

static void start_with_axes(struct strides *strides, const uint32_t grid[3])
{
    strides->count = 0;
    for (uint32_t axis = 0; axis < 3; axis++)
        if (grid[axis] > 1)
            strides->terms[strides->count++] = (struct stride_term){axis, 1};
}

static bool is_power_of_two(uint32_t number)
{
    return (number & (number - 1)) == 0;
}

/* Kernels divide their index by a factor of the grid's extent, or by a power of two. */
static size_t list_divisors(struct stride_term divisors[MAX_DIVISORS], const uint32_t grid[3])
{
    size_t count = 0;

    for (uint32_t axis = 0; axis < 3; axis++)
        for (uint64_t power = 2; power < grid[axis] && count < MAX_DIVISORS; power *= 2)
            divisors[count++] = (struct stride_term){axis, power};
    for (uint32_t axis = 0; axis < 3; axis++) {
        for (uint32_t factor = 2; factor * factor <= grid[axis]; factor++) {
            uint32_t other = grid[axis] / factor;

            if (factor * other != grid[axis])
                continue;
            if (!is_power_of_two(factor) && count < MAX_DIVISORS)
                divisors[count++] = (struct stride_term){axis, factor};
            if (!is_power_of_two(other) && other != factor && count < MAX_DIVISORS)
                divisors[count++] = (struct stride_term){axis, other};
        }
    }
    return count;
}

/* Tries each way to add `more` of the divisors to the terms. */
static bool try_divisors(struct strides *strides, struct observations seen,
                         const struct stride_term *divisors, size_t count, unsigned more,
                         unsigned *trials)
{
    if (!more) {
        --*trials;
        return strides_refit(strides, seen);
    }
    for (size_t i = 0; i < count && *trials; i++) {
        strides->terms[strides->count++] = divisors[i];
        if (try_divisors(strides, seen, divisors + i + 1, count - i - 1, more - 1, trials))
            return true;
        strides->count--;
    }
    return false;
}

bool strides_fit(struct strides *strides, struct observations seen, unsigned *trials)
{
    struct stride_term divisors[MAX_DIVISORS];

    start_with_axes(strides, seen.grid);
    if (strides_refit(strides, seen))
        return true;

    size_t count = *trials ? list_divisors(divisors, seen.grid) : 0;

    for (unsigned more = 1; more <= 3; more++)
        if (try_divisors(strides, seen, divisors, count, more, trials))
            return true;
    /* Morton order and its kin give each bit of the index a stride of its own. */
    for (size_t i = 0; i < count && strides->count < MAX_STRIDE_TERMS; i++)
        if (is_power_of_two(divisors[i].divisor))
            strides->terms[strides->count++] = divisors[i];
    return strides_refit(strides, seen);
}

bool strides_fit_trend(struct strides *strides, struct observations seen, double tolerance_bytes)
{
    start_with_axes(strides, seen.grid);

    size_t decided = solve(strides, seen);

    return verify(strides, seen, tolerance_bytes) > decided + CONFIRMATIONS;
}

bool observations_span_grid(struct observations seen)
{
    struct strides strides;

    start_with_axes(&strides, seen.grid);
    return seen.count > strides.count + 1 && solve(&strides, seen) == strides.count;
}

bool strides_move_alike(const struct strides *a, const struct strides *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->terms[i].axis != b->terms[i].axis || a->terms[i].divisor != b->terms[i].divisor ||
            a->terms[i].stride_bytes != b->terms[i].stride_bytes)
            return false;
    return true;
}
