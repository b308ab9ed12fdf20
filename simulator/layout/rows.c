/*
 * Finds the length of an array's rows. An index such as tile[x][y + 8 * i] makes addresses step
 * evenly with each thread index and loop counter. Each such dimension either stays inside a row or
 * moves by whole rows, so the row is the step that the fewest dimensions run across.
 */
#include "simulator/layout/array.h"

#define MOST_STEPS 1024 /* a block's threads */
#define MOST_DIMENSIONS 256
#define MOST_LINES 24
#define LEAST_ROW_BYTES 16
/* Vectors this close together are a lane's own stretch of a row, where anything suggests a row. */
#define MOST_STRETCH_BYTES 32
/* Fewer of something longer than the lanes' stride are buffers or passes, and not rows. */
#define LEAST_LONG_ROWS 4

enum { DOUBT_FROM_LOOP = 2, DOUBT_FROM_THREADS = 3 };

/* Where a dimension was seen, which says how much it counts if it runs across a row. */
enum evidence {
    OF_THREADS,
    OF_LOOP,
    /* Threads that fill an array in order pay no heed to its rows, and sorting joins loops. */
    OF_MERE_ORDER,
};

struct dimension {
    uint32_t stride, count;
    enum evidence evidence;
    bool is_of_lanes; /* it varies within a warp */
};

struct dimensions {
    struct dimension items[MOST_DIMENSIONS];
    size_t count;
};

struct sequence {
    int32_t items[MOST_STEPS];
    size_t count;
};

static bool steps_evenly(const struct sequence *addresses, size_t run, int32_t step)
{
    for (size_t i = 1; i < addresses->count; i++)
        if (i % run && addresses->items[i] - addresses->items[i - 1] != step)
            return false;
    return true;
}

/*
 * Reads the addresses as nested loops, innermost first, of which one ends after `width` of them.
 * False where they stop being regular; the inner dimensions are added all the same.
 */
static bool add_dimensions(struct dimensions *found, struct sequence addresses, size_t width,
                           enum evidence evidence)
{
    for (size_t covered = 1, run; addresses.count > 1; covered *= run) {
        int32_t *items = addresses.items, step = items[1] - items[0];

        for (run = 2; run < addresses.count && items[run] - items[run - 1] == step; run++)
            if (covered * run == width)
                break;
        if (!steps_evenly(&addresses, run, step))
            return false;
        if (step && found->count < MOST_DIMENSIONS)
            found->items[found->count++] = (struct dimension){
                abs(step), run, evidence, evidence == OF_THREADS && covered < WARP_LANES};
        addresses.count = DIVIDE_UP(addresses.count, run);
        for (size_t i = 1; i < addresses.count; i++)
            items[i] = items[i * run];
    }
    return true;
}

/* Each thread's first address, in as many warps as are asked for. */
static struct sequence by_thread(const struct access *access, unsigned most_warps)
{
    const struct kept_request *firsts[MOST_STEPS / WARP_LANES] = {0};
    struct sequence addresses = {.count = 0};

    for (size_t i = access->of_one_block; i-- > 0;)
        firsts[access->requests.items[i]->warp % COUNT_OF(firsts)] = access->requests.items[i];
    for (size_t warp = 0; warp < COUNT_OF(firsts) && most_warps > 0; warp++) {
        if (!firsts[warp])
            continue;
        each_lane (lane, firsts[warp]->mask)
            addresses.items[addresses.count++] = (int32_t)firsts[warp]->addresses[lane];
        most_warps--;
    }
    return addresses;
}

/* Returns whether the threads lie side by side, so that the loop around them says nothing. */
static bool add_threads(struct dimensions *found, const struct access *access, uint32_t block_width)
{
    struct sequence addresses = by_thread(access, UINT32_MAX);
    size_t first = found->count;
    uint64_t in_order = 1;

    if (!add_dimensions(found, addresses, block_width, OF_THREADS)) {
        found->count = first;
        add_dimensions(found, by_thread(access, 1), block_width, OF_THREADS);
    }
    for (; first < found->count && found->items[first].stride == in_order * access->rule.lane_bytes;
         first++) {
        found->items[first].evidence = OF_MERE_ORDER;
        in_order *= found->items[first].count;
    }
    return in_order > 1 && in_order >= addresses.count;
}

/* Requests lie in the order of running, so their places in memory give it. */
static int compare_turns(const void *left, const void *right)
{
    const struct kept_request *const *a = left, *const *b = right;

    return COMPARE((uintptr_t)*a, (uintptr_t)*b);
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static void add_if_new(struct sequence *addresses, int32_t address)
{
    for (size_t i = 0; i < addresses->count; i++)
        if (addresses->items[i] == address)
            return;
    addresses->items[addresses->count++] = address;
}

/* Unlike any one lane's, it stays put when a swizzle shuffles the lanes. */
static int32_t lowest_address(const struct kept_request *request)
{
    uint32_t lowest = INT32_MAX;

    each_lane (lane, request->mask)
        lowest = MIN(lowest, request->addresses[lane]);
    return (int32_t)lowest;
}

/* The addresses that one warp visits in turn, through an access and its unrolled copies. */
static struct sequence by_turn(const struct shared_array *array, const struct access *access)
{
    const struct kept_request *first = access->requests.items[0], *requests[MOST_STEPS];
    struct sequence addresses = {.count = 0};
    size_t count = 0, copies = 0;

    for (size_t i = 0; i < array->access_count; i++)
        if (accesses_are_copies(access, &array->accesses[i]))
            copies++;
    for (const struct access *copy = array->accesses; copy < array->accesses + array->access_count;
         copy++) {
        size_t end = MIN(count + DIVIDE_UP(MOST_STEPS, MAX(copies, 1)), MOST_STEPS);

        if (!accesses_are_copies(access, copy))
            continue;
        for (size_t i = 0; i < copy->of_one_block && count < end; i++) {
            const struct kept_request *request = copy->requests.items[i];

            if (request->warp == first->warp)
                requests[count++] = request;
        }
    }
    qsort(requests, count, sizeof *requests, compare_turns);
    for (size_t i = 0; i < count; i++)
        add_if_new(&addresses, lowest_address(requests[i]));
    return addresses;
}

/* Whether a loop steps to the element after those that its threads cover side by side. */
static bool goes_on_in_order(const struct dimensions *found, size_t threads, size_t loop,
                             const struct access *access)
{
    uint64_t filled = access->rule.lane_bytes;

    for (size_t i = threads; i < loop; i++)
        if (found->items[i].stride == filled)
            filled *= found->items[i].count;
    return found->items[loop].stride == filled;
}

/*
 * The compiler may have shuffled the copies. Sorting undoes that, but joins a loop along a row with
 * the one around it. The access's threads are the dimensions from `threads` on.
 */
static void add_loops(struct dimensions *found, size_t threads, const struct shared_array *array,
                      const struct access *access)
{
    struct sequence addresses = by_turn(array, access);
    size_t first = found->count;

    if (add_dimensions(found, addresses, 0, OF_LOOP))
        return;
    found->count = first;
    qsort(addresses.items, addresses.count, sizeof *addresses.items, compare_addresses);
    if (!add_dimensions(found, addresses, 0, OF_LOOP))
        found->count = first;
    if (found->count > first && goes_on_in_order(found, threads, first, access))
        found->items[first].evidence = OF_MERE_ORDER;
}

static const struct access *costliest_access(const struct shared_array *array)
{
    const struct access *worst = array->accesses;

    for (size_t i = 1; i < array->access_count; i++)
        if (array->accesses[i].site->counts.conflicts > worst->site->counts.conflicts)
            worst = &array->accesses[i];
    return worst;
}

/* Adds to the worst access's threads its loops, and both for one access from each other line. */
static void survey_lines(const struct shared_array *array, const struct access *worst,
                         uint32_t block_width, struct dimensions *found)
{
    const struct access *seen[MOST_LINES] = {worst};
    size_t count = 1;

    add_loops(found, 0, array, worst);
    for (size_t i = 0; i < array->access_count && count < MOST_LINES; i++) {
        const struct access *access = &array->accesses[i];
        size_t known = 0, threads = found->count;

        while (known < count && !accesses_are_copies(seen[known], access))
            known++;
        if (known < count)
            continue;
        seen[count++] = access;
        if (!add_threads(found, access, block_width))
            add_loops(found, threads, array, access);
    }
}

static bool runs_across(const struct dimension *dimension, uint32_t row_bytes)
{
    if (dimension->stride < row_bytes)
        return (uint64_t)dimension->stride * (dimension->count - 1) >= row_bytes;
    /* A loop over a flat index lands amid a row whenever the block does not divide the tile. */
    return dimension->evidence == OF_THREADS && dimension->stride % row_bytes != 0;
}

/* UINT32_MAX if lanes that skip along the array run across it, as they do in one without rows. */
static uint32_t doubt_of_length(const struct dimensions *found, uint32_t row_bytes)
{
    uint32_t doubt = 0;

    for (size_t i = 0; i < found->count; i++) {
        const struct dimension *dimension = &found->items[i];

        if (dimension->evidence == OF_MERE_ORDER || !runs_across(dimension, row_bytes))
            continue;
        if (dimension->evidence == OF_LOOP)
            doubt += DOUBT_FROM_LOOP;
        else if (dimension->is_of_lanes && dimension->stride < row_bytes)
            return UINT32_MAX;
        else
            doubt += DOUBT_FROM_THREADS;
    }
    return doubt;
}

/* Not if other threads read in between. ldmatrix and stmatrix take a row from each lane. */
static bool reads_own_stretch(const struct access *access, const struct dimensions *threads,
                              uint32_t lane_stride)
{
    for (size_t i = 0; i < threads->count; i++)
        if (threads->items[i].stride < lane_stride)
            return false;

    return access->rule.lane_bytes > WORD_BYTES && !access_is_of_matrix(access) &&
           lane_stride <= MOST_STRETCH_BYTES;
}

/*
 * Decides between lengths that are equally in doubt; the lowest rank is best. Lanes that collide
 * most often lie a row apart, unless some threads lie less far apart and yet a round of the banks.
 */
static uint64_t rank_of(const struct dimension *dimension, uint32_t lane_stride, bool is_stretch)
{
    enum { STRETCH, THREADS_APART, WITHIN_STRIDE, LONGER };
    uint32_t length = dimension->stride;

    if (length > lane_stride)
        return (uint64_t)(is_stretch ? STRETCH : LONGER) << 32 | length;
    if (dimension->evidence == OF_THREADS && length >= BANK_ROW_BYTES)
        return (uint64_t)THREADS_APART << 32 | length;
    return (uint64_t)WITHIN_STRIDE << 32 | (lane_stride - length);
}

/* A dimension that only carries on where the last one ended has no stride of its own. */
static uint32_t longest_lane_stride(const struct dimensions *found)
{
    uint32_t longest = 0;
    uint64_t end = 0;

    for (size_t i = 0; i < found->count && found->items[i].is_of_lanes; i++) {
        if (found->items[i].stride != end)
            longest = MAX(longest, found->items[i].stride);
        end = (uint64_t)found->items[i].stride * found->items[i].count;
    }
    return longest;
}

uint32_t array_row_bytes(const struct shared_array *array, uint32_t block_width)
{
    const struct access *worst = costliest_access(array);
    struct dimensions found = {.count = 0};

    add_threads(&found, worst, block_width);

    uint32_t lane_stride = longest_lane_stride(&found), best = 0, least_doubt = UINT32_MAX;
    uint32_t access_bytes = array->tile.access_bytes;
    bool is_stretch = reads_own_stretch(worst, &found, lane_stride);
    uint64_t best_rank = 0;

    survey_lines(array, worst, block_width, &found);
    for (size_t i = 0; i < found.count; i++) {
        uint32_t length = found.items[i].stride, doubt = doubt_of_length(&found, length);
        uint64_t rank = rank_of(&found.items[i], lane_stride, is_stretch);

        if (length < MAX(LEAST_ROW_BYTES, 2 * access_bytes) || length % access_bytes ||
            doubt == UINT32_MAX ||
            (length > lane_stride && DIVIDE_UP(array->tile.bytes, length) < LEAST_LONG_ROWS))
            continue;
        if (doubt < least_doubt || (doubt == least_doubt && rank < best_rank)) {
            best = length;
            least_doubt = doubt;
            best_rank = rank;
        }
    }
    return best;
}
