#include "simulator/traffic/lines.h"

#include <string.h>

#include "base/macros.h"

#define FEW_ACCESSES 48
#define RADIX_BITS 8
#define RADIX (1U << RADIX_BITS)

/* Steps of successive Fibonacci numbers move the hash by ever less. */
uint64_t nearby_kept_line(uint64_t line, unsigned thinning, uint32_t chance)
{
    uint32_t target = chance >> thinning;

    for (uint64_t step = 1, next = 2; !line_is_kept(line, thinning) && step < UINT32_MAX;) {
        int64_t error = (int32_t)(line_hash(line) - target), move = (int32_t)line_hash(step);

        if (2 * llabs(error) > llabs(move)) {
            line = (error > 0) == (move > 0) ? line - step : line + step;
        } else {
            next += step;
            step = next - step;
        }
    }
    return line;
}

static void sort_few(struct line_access *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct line_access moved = items[i];
        size_t place = i;

        for (; place && items[place - 1].time > moved.time; place--)
            items[place] = items[place - 1];
        items[place] = moved;
    }
}

static void sort_by_digit(const line_accesses *from, line_accesses *to, unsigned shift)
{
    size_t starts[RADIX + 1] = {0};

    array_each (access, from)
        starts[(access->time >> shift) % RADIX + 1]++;
    for (unsigned digit = 1; digit < RADIX; digit++)
        starts[digit] += starts[digit - 1];
    array_each (access, from)
        to->items[starts[(access->time >> shift) % RADIX]++] = *access;
    to->count = from->count;
}

bool accesses_sort(line_accesses *accesses, line_accesses *scratch)
{
    uint64_t time_bits = 0;

    if (accesses->count <= FEW_ACCESSES) {
        sort_few(accesses->items, accesses->count);
        return true;
    }
    scratch->count = 0;
    if (!array_reserve(scratch, accesses->count))
        return false;
    array_each (access, accesses)
        time_bits |= access->time;
    for (unsigned shift = 0; time_bits >> shift; shift += RADIX_BITS) {
        line_accesses unsorted = *accesses;

        sort_by_digit(accesses, scratch, shift);
        *accesses = *scratch;
        *scratch = unsorted;
    }
    return true;
}

/* Joined to the write, such a read would seem to come first. */
static bool reads_back(struct line_access access, struct line_access earlier)
{
    return access.read & earlier.written & ~earlier.read;
}

bool accesses_merge(line_accesses *accesses, struct merger *merger, struct line_access access,
                    bool across_sites)
{
    /* Like the sampling, the choice of a position ignores which allocation the line is in. */
    uint64_t key = (uint64_t)(across_sites ? 0 : access.site) << 32 | (uint32_t)access.line;
    uint32_t *position = &merger->positions[scramble(key) >> (64 - MERGER_BITS)];
    struct line_access *earlier = *position < accesses->count ? &accesses->items[*position] : NULL;

    if (earlier && earlier->line == access.line && (across_sites || earlier->site == access.site) &&
        llabs((int64_t)access.time - earlier->time) < MEMORY_LATENCY &&
        !reads_back(access, *earlier)) {
        earlier->read |= access.read;
        earlier->written |= access.written;
        return true;
    }
    *position = accesses->count;
    return array_push(accesses, access);
}
