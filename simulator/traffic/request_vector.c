/* The cost of a request. Every lane is compared with every other, which needs no branch. */
#include "simulator/lanes/vector.h"
#include "simulator/traffic/request.h"

#define BANKS 32
#define TAGS_PER_WAVEFRONT 4 /* lines that L1 can look up at once */
#define LANES_PER_SECTOR (SECTOR_BYTES / WORD_BYTES)

INLINE unsigned lane_count(uint32_t mask)
{
    return __builtin_popcount(mask);
}

INLINE bool keys_agree(const uint32_t *keys, uint32_t mask)
{
    uint32_t first = keys[__builtin_ctz(mask)];

    return !(mask & lanes_where(lane, keys[lane] != first));
}

/* Gives each lane those of `mask` that have its key. */
INLINE void match_keys(uint32_t *peers, const uint32_t *keys, uint32_t mask)
{
    uint32_t found[WARP_LANES] = {0};

    if (keys_agree(keys, mask)) {
        all_lanes (lane)
            peers[lane] = mask;
        return;
    }
#pragma GCC unroll 32
    for (unsigned other = 0; other < WARP_LANES; other++)
        all_lanes (lane)
            found[lane] |= keys[lane] == keys[other] ? 1U << other : 0;
    all_lanes (lane)
        peers[lane] = found[lane] & mask;
}

/* The same for the keys address >> shift, whose upper halves seldom differ. */
static void find_peers(uint32_t *peers, const uint64_t *addresses, unsigned shift, uint32_t mask)
{
    uint32_t low[WARP_LANES], high[WARP_LANES], high_peers[WARP_LANES];

    all_lanes (lane) {
        low[lane] = addresses[lane] >> shift;
        high[lane] = addresses[lane] >> shift >> 32;
    }
    match_keys(peers, low, mask);
    if (likely(keys_agree(high, mask)))
        return;
    match_keys(high_peers, high, mask);
    all_lanes (lane)
        peers[lane] &= high_peers[lane];
}

/* The lanes of `mask` that have no lower peer in it. */
INLINE uint32_t first_of_peers(const uint32_t *peers, uint32_t mask)
{
    return mask & lanes_where(lane, (peers[lane] & mask & (lane_bits[lane] - 1)) == 0);
}

/* The first lane to hold each distinct value of address >> shift. */
INLINE uint32_t distinct_lanes(const uint64_t *addresses, unsigned shift, uint32_t mask)
{
    uint32_t peers[WARP_LANES];

    find_peers(peers, addresses, shift, mask);
    return first_of_peers(peers, mask);
}

/* An inactive partner counts as a match. */
static bool lanes_pair(const uint64_t *addresses, uint32_t mask, unsigned distance)
{
    each_lane (lane, mask)
        if (mask >> (lane ^ distance) & 1 && addresses[lane] != addresses[lane ^ distance])
            return false;
    return true;
}

/* The size of the largest set of peers within `mask`. */
INLINE unsigned most_peers(const uint32_t *peers, uint32_t mask)
{
    uint32_t most = 0;

    all_lanes (lane) {
        uint32_t count = count_ones(peers[lane] & mask);

        most = MAX(most, count);
    }
    return most;
}

static bool lanes_combine(struct request_rule rule, const uint64_t *addresses, uint32_t mask)
{
    uint64_t first = addresses[__builtin_ctz(mask)];

    if (rule.combining == IR_COMBINE_IF_UNIFORM)
        return !(mask & lanes_where(lane, addresses[lane] != first));
    return rule.combining == IR_COMBINE_ALWAYS;
}

static struct request_cost shared_cost(struct request_rule rule, const uint64_t *addresses,
                                       uint32_t mask)
{
    unsigned shift = __builtin_ctz(MAX(rule.lane_bytes, WORD_BYTES));
    unsigned banks = BANKS * WORD_BYTES >> shift, group_lanes = banks;
    bool broadcasts = rule.traffic != SIM_SHARED_ATOMIC || lanes_combine(rule, addresses, mask);
    uint32_t lane_banks[WARP_LANES], bank_peers[WARP_LANES], word_peers[WARP_LANES];
    struct request_cost cost = {.requests = 1};

    if (rule.may_pair && group_lanes < WARP_LANES &&
        (lanes_pair(addresses, mask, 1) || lanes_pair(addresses, mask, 2)))
        group_lanes *= 2;
    /* Wide accesses are aligned, so a lane's first bank stands for all of its banks. */
    all_lanes (lane)
        lane_banks[lane] = addresses[lane] >> shift & (banks - 1);
    match_keys(bank_peers, lane_banks, mask);
    find_peers(word_peers, addresses, shift, mask);
    for (unsigned first = 0; first < WARP_LANES; first += group_lanes) {
        uint32_t group = mask & ALL_LANES >> (WARP_LANES - group_lanes) << first;
        unsigned wavefronts =
            most_peers(bank_peers, broadcasts ? first_of_peers(word_peers, group) : group);

        cost.wavefronts += wavefronts;
        cost.conflicts += wavefronts - (group != 0);
    }
    cost.l1_wavefronts = cost.wavefronts;
    return cost;
}

/* Lanes on one address take turns, and each turn visits the sector again. */
static unsigned atomic_sectors(const uint32_t *address_peers, const uint32_t *sector_peers,
                               uint32_t mask)
{
    unsigned sectors = 0;

    while (mask) {
        uint32_t turn = first_of_peers(address_peers, mask);

        sectors += lane_count(first_of_peers(sector_peers, turn));
        mask &= ~turn;
    }
    return sectors;
}

static uint32_t near_sector_bits(const uint64_t *addresses, uint32_t mask)
{
    uint64_t lowest = UINT64_MAX;
    uint32_t bits = 0;

    each_lane (lane, mask)
        lowest = MIN(lowest, addresses[lane] / SECTOR_BYTES);
    each_lane (lane, mask) {
        uint64_t distance = addresses[lane] / SECTOR_BYTES - lowest;

        if (distance >= 32)
            return 0;
        bits |= 1U << distance;
    }
    return bits;
}

/*
 * Global data lie in the same banks as shared memory, and each line needs its tag looked up. Lines
 * are counted from the first lane's sector, so that the cost moves with the addresses.
 */
static unsigned global_wavefronts(struct request_rule rule, const uint64_t *addresses,
                                  uint32_t mask, uint32_t sector_lanes)
{
    const struct request_rule as_shared = {SIM_SHARED_LOAD, rule.lane_bytes, .may_pair = true};
    unsigned by_banks = shared_cost(as_shared, addresses, mask).wavefronts;
    uint64_t origin = addresses[__builtin_ctz(mask)] / SECTOR_BYTES * SECTOR_BYTES;
    uint64_t moved[WARP_LANES];

    if (lane_count(sector_lanes) <= by_banks * TAGS_PER_WAVEFRONT)
        return by_banks;
    all_lanes (lane)
        moved[lane] = addresses[lane] - origin;

    unsigned lines = lane_count(distinct_lanes(moved, __builtin_ctz(LINE_BYTES), sector_lanes));

    return MAX(by_banks, DIVIDE_UP(lines, TAGS_PER_WAVEFRONT));
}

static struct request_cost global_cost(struct request_rule rule, const uint64_t *addresses,
                                       uint32_t mask)
{
    uint32_t sector_peers[WARP_LANES], address_peers[WARP_LANES];

    find_peers(sector_peers, addresses, __builtin_ctz(SECTOR_BYTES), mask);

    uint32_t sector_lanes = first_of_peers(sector_peers, mask), useful = mask;

    if (sector_lanes != mask) {
        find_peers(address_peers, addresses, 0, mask);
        useful = first_of_peers(address_peers, mask);
    }

    struct request_cost cost = {
        .requests = 1,
        .sectors = lane_count(sector_lanes),
        .ideal_sectors = DIVIDE_UP(lane_count(useful) * rule.lane_bytes, SECTOR_BYTES),
        .l1_wavefronts = global_wavefronts(rule, addresses, mask, sector_lanes),
        .sector_lanes = sector_lanes,
        .sector_bits = near_sector_bits(addresses, sector_lanes),
    };

    if (rule.traffic == SIM_GLOBAL_ATOMIC && useful != mask &&
        !(rule.combining != IR_COMBINE_NEVER && lane_count(useful) == 1))
        cost.sectors = atomic_sectors(address_peers, sector_peers, mask);
    return cost;
}

/* Lanes are interleaved by word, so a sector holds one word of eight neighbouring lanes. */
static struct request_cost local_cost(struct request_rule rule, const uint64_t *addresses,
                                      uint32_t mask)
{
    unsigned words = DIVIDE_UP(rule.lane_bytes, WORD_BYTES);
    unsigned lines = lane_count(distinct_lanes(addresses, __builtin_ctz(WORD_BYTES), mask));
    uint64_t sectors[WARP_LANES];

    all_lanes (lane)
        sectors[lane] = addresses[lane] / WORD_BYTES * WARP_LANES + lane / LANES_PER_SECTOR;
    return (struct request_cost){
        .requests = words,
        .sectors = words * lane_count(distinct_lanes(sectors, 0, mask)),
        .ideal_sectors = words * DIVIDE_UP(lane_count(mask), LANES_PER_SECTOR),
        .l1_wavefronts = words * DIVIDE_UP(lines, TAGS_PER_WAVEFRONT),
    };
}

cost_function PER_BUILD(request_cost_of);

struct request_cost PER_BUILD(request_cost_of)(struct request_rule rule,
                                               const uint64_t addresses[WARP_LANES], uint32_t mask)
{
    switch (traffic_space(rule.traffic)) {
    case IR_SHARED:
        return shared_cost(rule, addresses, mask);
    case IR_GLOBAL:
        return global_cost(rule, addresses, mask);
    default:
        return local_cost(rule, addresses, mask);
    }
}
