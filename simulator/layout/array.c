#include "simulator/layout/array.h"

#include <string.h>

#include "base/text.h"

/* The first array starts at a multiple of this, even if its first few elements are never used. */
#define FIRST_ALIGNMENT 1024
#define MOST_UNUSED_BYTES 32
#define MOST_COMPARED 64 /* accesses of one piece */

static int compare_accesses(const void *left, const void *right)
{
    const struct access *a = left, *b = right;

    return a->low != b->low ? COMPARE(a->low, b->low) : COMPARE(a->site, b->site);
}

bool accesses_are_copies(const struct access *a, const struct access *b)
{
    const struct sim_location *at = a->site->location, *other = b->site->location;

    if (a->rule.traffic != b->rule.traffic || a->rule.lane_bytes != b->rule.lane_bytes)
        return false;
    for (; at && other; at = at->inlined_at, other = other->inlined_at)
        if (at->line != other->line || !string_equal(at->file, other->file))
            return false;
    return at == other;
}

bool access_is_of_matrix(const struct access *access)
{
    const char *instruction = access->site->instruction;

    return strstr(instruction, "matrix") || string_starts(instruction, "LDSM") ||
           string_starts(instruction, "STSM");
}

static uint32_t end_of(const struct shared_array *array)
{
    return array->tile.start + array->tile.bytes;
}

static void add_next_access(struct shared_array *array)
{
    const struct access *access = &array->accesses[array->access_count++];

    array->tile.bytes = MAX(end_of(array), access->high) - array->tile.start;
    array->tile.access_bytes = MAX(array->tile.access_bytes, access->rule.lane_bytes);
    array->wavefronts += access->site->counts.wavefronts;
    array->conflicts += access->site->counts.conflicts;
}

/* The accesses from `first` on whose addresses overlap. */
static struct shared_array take_overlapping(struct access *first, size_t count)
{
    struct shared_array array = {.tile.start = first->low, .accesses = first};

    do
        add_next_access(&array);
    while (array.access_count < count && first[array.access_count].low < end_of(&array));
    return array;
}

static uint64_t ways_of(const struct access *access)
{
    return DIVIDE_UP(access->site->counts.wavefronts, access->site->counts.requests);
}

static bool are_alike(const struct access *a, const struct access *b)
{
    return ways_of(a) == ways_of(b) && accesses_are_copies(a, b);
}

static bool is_used_like(const struct shared_array *array, const struct shared_array *other)
{
    for (size_t i = 0; i < MIN(array->access_count, MOST_COMPARED); i++) {
        size_t match = 0;

        while (match < other->access_count &&
               !are_alike(&array->accesses[i], &other->accesses[match]))
            match++;
        if (match == other->access_count)
            return false;
    }
    return true;
}

/*
 * Where every loop over its first index is unrolled, an array falls into pieces that no
 * instruction connects. The same lines use them in the same way.
 */
static bool is_next_piece(const struct shared_array *piece, const struct shared_array *next)
{
    return next->tile.start - end_of(piece) < piece->tile.bytes && is_used_like(piece, next) &&
           is_used_like(next, piece);
}

static void align_start(struct tile *tile, bool is_first)
{
    uint32_t unused = tile->start % FIRST_ALIGNMENT;

    if (!is_first || unused > MOST_UNUSED_BYTES)
        unused = tile->start % tile->access_bytes;
    tile->start -= unused;
    tile->bytes += unused;
}

bool arrays_find(struct access *accesses, size_t count, shared_arrays *arrays)
{
    struct shared_array piece = {0};

    qsort(accesses, count, sizeof *accesses, compare_accesses);
    for (size_t first = 0; first < count; first += piece.access_count) {
        struct shared_array next = take_overlapping(accesses + first, count - first);

        if (first > 0 && is_next_piece(&piece, &next)) {
            for (size_t i = 0; i < next.access_count; i++)
                add_next_access(&arrays->items[arrays->count - 1]);
        } else if (!array_push(arrays, next)) {
            return false;
        }
        piece = next;
    }
    array_each (array, arrays)
        align_start(&array->tile, array == arrays->items);
    return true;
}
