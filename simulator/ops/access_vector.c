/*
 * Loads and stores for a whole warp at once.
 *
 * The lanes' addresses are reduced to a pattern, which is checked, costed and moved as one. What
 * does not fit that (a fault, lanes in several allocations or spaces) goes lane by lane.
 */
#include "simulator/lanes/vector.h"
#include "simulator/machine/machine.h"
#include "simulator/ops/vector_build.h"

static __attribute__((noinline)) void describe_offsets(struct pattern *pattern, uint32_t mask)
{
    const int32_t *offsets = pattern->offsets;
    int32_t low = 0, high = 0;
    uint32_t bits = 0, step = offsets[1];

    all_lanes (lane) {
        low = MIN(low, offsets[lane]);
        high = MAX(high, offsets[lane]);
        bits |= offsets[lane];
    }
    pattern->version += SECTOR_BYTES;
    pattern->mask = mask;
    pattern->low = low;
    pattern->high = high;
    pattern->offset_bits = bits;
    pattern->phase_bits = bits % SECTOR_BYTES ? SECTOR_BYTES - 1 : 0;
    pattern->scattered = false;
    pattern->step =
        mask == ALL_LANES && !lanes_where(lane, (uint32_t)offsets[lane] != step * lane) ? step : 0;
}

INLINE void adopt_offsets(struct pattern *pattern, const int32_t *offsets, uint32_t mask)
{
    if (likely(mask == pattern->mask &&
               !(mask & lanes_where(lane, offsets[lane] != pattern->offsets[lane]))))
        return;
    all_lanes (lane)
        pattern->offsets[lane] = offsets[lane] & -(int32_t)((mask & lane_bits[lane]) != 0);
    describe_offsets(pattern, mask);
}

INLINE void observe_32(struct pattern *pattern, const uint32_t *addresses, uint32_t mask)
{
    uint32_t base = addresses[__builtin_ctz(mask)];
    int32_t offsets[WARP_LANES];

    all_lanes (lane)
        offsets[lane] = addresses[lane] - base;
    pattern->base = base;
    adopt_offsets(pattern, offsets, mask);
}

INLINE void observe_64(struct pattern *pattern, const uint64_t *addresses, uint32_t mask)
{
    uint64_t base = addresses[__builtin_ctz(mask)];
    int32_t offsets[WARP_LANES];
    uint32_t excess[WARP_LANES];

    all_lanes (lane) {
        uint64_t distance = addresses[lane] - base;

        offsets[lane] = (int32_t)distance;
        excess[lane] = (distance + (1U << 31)) >> 32;
    }
    pattern->base = base;
    if (unlikely(mask & lanes_where(lane, excess[lane] != 0))) {
        pattern->scattered = true;
        pattern->mask = 0;
        return;
    }
    adopt_offsets(pattern, offsets, mask);
}

/* Checks once for all the loads that will share the pattern; see load_shared_word_again. */
INLINE void find_safe_offsets(const struct warp *warp, struct observed_addresses *observed)
{
    const struct pattern *pattern = &observed->pattern;
    int64_t starts = (int64_t)warp->shared_bytes - WORD_BYTES + 1 - (pattern->high - pattern->low);
    uint32_t base = pattern->base;
    bool is_aligned = (base | pattern->offset_bits) % WORD_BYTES == 0;

    observed->least_offset = -(base + pattern->low);
    observed->offset_count = is_aligned && !pattern->scattered && starts > 0 ? starts : 0;
    observed->origin = warp->shared + base;
}

INLINE const struct pattern *pattern_of(struct warp *warp, const struct op *op, unsigned operand)
{
    struct observed_addresses *observed = &warp->observed[op->pattern];
    struct pattern *pattern = &observed->pattern;

    if (!op->computes_pattern)
        return pattern;
    if (op->access.wide_address)
        observe_64(pattern, op_u64(warp, op, operand), warp->mask);
    else
        observe_32(pattern, op_u32(warp, op, operand), warp->mask);
    if (op->access.space == IR_SHARED)
        find_safe_offsets(warp, observed);
    return pattern;
}

INLINE bool is_regular(const struct pattern *pattern, uint64_t address, uint32_t bytes)
{
    return !(((address | pattern->offset_bits) & (bytes - 1)) | pattern->scattered);
}

/* Whether every lane's access lies in the first `limit` bytes. */
INLINE bool lies_within(const struct pattern *pattern, uint64_t address, uint32_t bytes,
                        uint64_t limit)
{
    return address < limit && (int64_t)address + pattern->low >= 0 &&
           address + pattern->high + bytes <= limit;
}

/* These three check and count an access. They fail unless all of it lies in one piece of memory. */
INLINE bool enter_shared(struct warp *warp, uint32_t site, const struct pattern *pattern,
                         uint32_t address, uint32_t bytes)
{
    if (unlikely(!is_regular(pattern, address, bytes) ||
                 !lies_within(pattern, address, bytes, warp->shared_bytes)))
        return false;
    if (site != NO_SITE)
        traffic_shared(&state_of(warp)->requester, site, pattern, address);
    return true;
}

INLINE bool enter_local(struct warp *warp, uint32_t site, const struct pattern *pattern,
                        uint32_t address, uint32_t bytes)
{
    const struct warp_state *state = state_of(warp);

    if (unlikely(!is_regular(pattern, address, bytes) ||
                 !lies_within(pattern, address - state->local_floor, bytes,
                              local_limit(state->frame) - state->local_floor)))
        return false;
    if (site != NO_SITE)
        traffic_local(&state->requester, site, pattern, address);
    return true;
}

/* The next warp is usually as far from this one as this was from the last. */
INLINE void prefetch_next(struct site_cursor *cursor, const struct pattern *pattern,
                          uint64_t address)
{
    const struct reached_allocation *allocation = cursor->allocation;
    uint64_t next = 2 * address - cursor->address - allocation->base + pattern->low;

    cursor->address = address;
    if (!allocation->host || next >= allocation->bytes)
        return;
    __builtin_prefetch(allocation->host + next);
    __builtin_prefetch(allocation->host + next +
                       MIN(pattern->high - pattern->low, 2 * CACHE_LINE_BYTES));
    traffic_prefetch(allocation->footprint, allocation->base + next);
}

INLINE struct reached_allocation *enter_global(struct warp *warp, uint32_t site,
                                               const struct pattern *pattern, uint64_t address,
                                               uint32_t bytes)
{
    struct warp_state *state = state_of(warp);
    struct reached_allocation *allocation =
        site == NO_SITE ? state->worker->recent_allocation : warp->cursors[site].allocation;

    if (unlikely(!is_regular(pattern, address, bytes)))
        return NULL;
    if (unlikely(!lies_within(pattern, address - allocation->base, bytes, allocation->bytes))) {
        allocation = worker_find_allocation(state->worker, address);
        if (!allocation ||
            !lies_within(pattern, address - allocation->base, bytes, allocation->bytes))
            return NULL;
        if (site != NO_SITE)
            warp->cursors[site].allocation = allocation;
    }
    if (site != NO_SITE) {
        prefetch_next(&warp->cursors[site], pattern, address);
        traffic_global(&state->requester, site, pattern, address, allocation->footprint);
    }
    return allocation;
}

/* `origin` is the first active lane's element. Inactive lanes read that too. */
#define MOVERS(type, row_type)                                                                    \
    INLINE void load_##type(row_type *row, const uint8_t *origin, const struct pattern *pattern)  \
    {                                                                                             \
        const type *first = (const type *)origin;                                                 \
                                                                                                  \
        if (pattern->step == sizeof(type)) {                                                      \
            all_lanes (lane)                                                                      \
                row[lane] = first[lane];                                                          \
        } else if (!pattern->offset_bits) {                                                       \
            type value = *first;                                                                  \
                                                                                                  \
            all_lanes (lane)                                                                      \
                row[lane] = value;                                                                \
        } else if (sizeof(type) == WORD_BYTES) {                                                  \
            gather_words((uint32_t *)row, origin, pattern->offsets);                              \
        } else {                                                                                  \
            for (unsigned lane = 0; lane < WARP_LANES; lane++)                                    \
                row[lane] = *(const type *)(origin + pattern->offsets[lane]);                     \
        }                                                                                         \
    }                                                                                             \
                                                                                                  \
    INLINE void store_##type(const row_type *row, uint8_t *origin, const struct pattern *pattern) \
    {                                                                                             \
        if (pattern->step == sizeof(type)) {                                                      \
            all_lanes (lane)                                                                      \
                ((type *)origin)[lane] = row[lane];                                               \
        } else {                                                                                  \
            each_lane (lane, pattern->mask)                                                       \
                *(type *)(origin + pattern->offsets[lane]) = row[lane];                           \
        }                                                                                         \
    }

/* The host's copy of an allocation need not be aligned as its device address is. */
typedef uint8_t byte;
typedef uint16_t half __attribute__((aligned(1)));
typedef uint32_t word __attribute__((aligned(1)));
typedef uint64_t pair __attribute__((aligned(1)));

MOVERS(byte, uint32_t)
MOVERS(half, uint32_t)
MOVERS(word, uint32_t)
MOVERS(pair, uint64_t)

INLINE void move_quads(struct warp *warp, const struct op *op, const struct pattern *pattern,
                       uint8_t *origin)
{
    uint32_t *rows[4];

    for (unsigned i = 0; i < 4; i++)
        rows[i] = op_u32(warp, op, access_element(op, i));
    if (op->access.stores) {
        scatter_quads(origin, pattern->offsets, rows, pattern->mask);
    } else if (pattern->offset_bits) {
        gather_quads(rows, origin, pattern->offsets);
    } else {
        for (unsigned i = 0; i < 4; i++) {
            uint32_t value = ((const word *)origin)[i];

            all_lanes (lane)
                rows[i][lane] = value;
        }
    }
}

INLINE void move_elements(struct warp *warp, const struct op *op, const struct pattern *pattern,
                          uint8_t *origin)
{
    struct access_mode mode = op->access;

    if (mode.elements == 4 && mode.element_bytes == WORD_BYTES) {
        move_quads(warp, op, pattern, origin);
        return;
    }
    for (unsigned i = 0; i < mode.elements; i++, origin += mode.element_bytes) {
        void *row = op_row(warp, op, access_element(op, i));

        if (mode.element_bytes == 4)
            mode.stores ? store_word(row, origin, pattern) : load_word(row, origin, pattern);
        else if (mode.element_bytes == 8)
            mode.stores ? store_pair(row, origin, pattern) : load_pair(row, origin, pattern);
        else if (mode.element_bytes == 2)
            mode.stores ? store_half(row, origin, pattern) : load_half(row, origin, pattern);
        else
            mode.stores ? store_byte(row, origin, pattern) : load_byte(row, origin, pattern);
    }
}

INLINE void move_local_word(uint32_t *row, uint8_t *origin, const int32_t *offsets,
                            const struct pattern *pattern, bool stores)
{
    if (!pattern->offset_bits && stores)
        blend_words((uint32_t *)origin, row, pattern->mask);
    else if (!pattern->offset_bits)
        all_lanes (lane)
            row[lane] = ((const uint32_t *)origin)[lane];
    else if (!stores)
        gather_words(row, origin, offsets);
    else
        each_lane (lane, pattern->mask)
            *(uint32_t *)(origin + offsets[lane]) = row[lane];
}

/* Bytes and halves, whose place within a word may differ from lane to lane. */
static void move_local_parts(struct warp *warp, const struct op *op, const struct pattern *pattern,
                             uint32_t address)
{
    struct access_mode mode = op->access;

    for (unsigned i = 0; i < mode.elements; i++, address += mode.element_bytes) {
        uint32_t *row = op_u32(warp, op, access_element(op, i));

        each_lane (lane, pattern->mask) {
            uint8_t *part = local_byte(state_of(warp), lane, address + pattern->offsets[lane]);

            if (!mode.stores)
                row[lane] = mode.element_bytes == 1 ? *part : *(half *)part;
            else if (mode.element_bytes == 1)
                *part = row[lane];
            else
                *(half *)part = row[lane];
        }
    }
}

/* Local memory is interleaved, so lanes that share an address move one row of it. */
static void move_local(struct warp *warp, const struct op *op, const struct pattern *pattern,
                       uint32_t address)
{
    struct access_mode mode = op->access;
    uint8_t *origin = local_byte(state_of(warp), 0, address);
    int32_t offsets[WARP_LANES];
    uint32_t low[WARP_LANES], high[WARP_LANES];

    if (mode.element_bytes < WORD_BYTES) {
        move_local_parts(warp, op, pattern, address);
        return;
    }
    all_lanes (lane)
        offsets[lane] = pattern->offsets[lane] * WARP_LANES + (int32_t)lane * WORD_BYTES;
    for (unsigned i = 0; i < mode.elements; i++, origin += mode.element_bytes * WARP_LANES) {
        uint64_t *row = op_row(warp, op, access_element(op, i));

        if (mode.element_bytes == WORD_BYTES) {
            move_local_word((uint32_t *)row, origin, offsets, pattern, mode.stores);
            continue;
        }
        all_lanes (lane) {
            low[lane] = row[lane];
            high[lane] = row[lane] >> 32;
        }
        move_local_word(low, origin, offsets, pattern, mode.stores);
        move_local_word(high, origin + ROW_32, offsets, pattern, mode.stores);
        if (!mode.stores)
            all_lanes (lane)
                row[lane] = low[lane] | (uint64_t)high[lane] << 32;
    }
}

static __attribute__((noinline)) void access_by_lane(struct warp *warp, const struct op *op)
{
    uint64_t addresses[WARP_LANES];

    access_addresses(warp, op, addresses);
    access_count(warp, op, addresses);
    if (!op->access.counts_only)
        move_by_lane(warp, op);
}

static void access_any(struct warp *warp, const struct op *op)
{
    struct access_mode mode = op->access;
    const struct pattern *pattern = pattern_of(warp, op, op_source(op, 0));
    uint64_t address = pattern->base + op->offset;
    uint32_t bytes = mode.element_bytes * mode.elements, site = op->site;
    enum ir_space space = mode.space;
    struct reached_allocation *allocation;

    if (space == IR_GENERIC) {
        space = address_resolve(warp, &address);
        site = space == IR_PARAM ? NO_SITE : generic_site(site, space);
    }
    if (space == IR_SHARED && enter_shared(warp, site, pattern, address, bytes)) {
        if (!mode.counts_only)
            move_elements(warp, op, pattern, warp->shared + (uint32_t)address);
    } else if (space == IR_LOCAL && enter_local(warp, site, pattern, address, bytes)) {
        if (!mode.counts_only)
            move_local(warp, op, pattern, address);
    } else if ((space == IR_GLOBAL || (space == IR_CONST && !mode.stores)) &&
               (allocation = enter_global(warp, site, pattern, address, bytes))) {
        if (!mode.counts_only && allocation->host)
            move_elements(warp, op, pattern, allocation->host + (address - allocation->base));
        else if (!mode.counts_only)
            move_by_lane(warp, op);
    } else {
        access_by_lane(warp, op);
    }
}

static void polling_load(struct warp *warp, const struct op *op)
{
    access_any(warp, op);
    access_polled(warp, op, warp->observed[op->pattern].pattern.base + op->offset);
}

INLINE void access_global_word(struct warp *warp, const struct op *op, bool stores)
{
    const struct pattern *pattern = pattern_of(warp, op, stores ? 0 : 1);
    uint64_t address = pattern->base + op->offset;
    struct reached_allocation *allocation =
        enter_global(warp, op->site, pattern, address, WORD_BYTES);

    if (unlikely(!allocation))
        access_by_lane(warp, op);
    else if (unlikely(!allocation->host))
        move_by_lane(warp, op);
    else if (stores)
        store_word(op_u32(warp, op, 1), allocation->host + (address - allocation->base), pattern);
    else
        load_word(op_u32(warp, op, 0), allocation->host + (address - allocation->base), pattern);
}

INLINE void access_shared_word(struct warp *warp, const struct op *op, bool stores)
{
    const struct pattern *pattern = pattern_of(warp, op, stores ? 0 : 1);
    uint32_t address = pattern->base + op->offset;

    if (unlikely(!enter_shared(warp, op->site, pattern, address, WORD_BYTES)))
        access_by_lane(warp, op);
    else if (stores)
        store_word(op_u32(warp, op, 1), warp->shared + address, pattern);
    else
        load_word(op_u32(warp, op, 0), warp->shared + address, pattern);
}

static void load_global_word(struct warp *warp, const struct op *op)
{
    access_global_word(warp, op, false);
}

static void store_global_word(struct warp *warp, const struct op *op)
{
    access_global_word(warp, op, true);
}

static __attribute__((noinline)) void load_shared_word(struct warp *warp, const struct op *op)
{
    access_shared_word(warp, op, false);
}

/* The inner loop of most tiled kernels: another aligned offset from an observed register. */
static void load_shared_word_again(struct warp *warp, const struct op *op)
{
    const struct observed_addresses *observed = &warp->observed[op->pattern];
    const struct pattern *pattern = &observed->pattern;

    if (unlikely(op->offset - observed->least_offset >= observed->offset_count ||
                 !traffic_shared_again(&state_of(warp)->requester, op->site, pattern))) {
        load_shared_word(warp, op);
        return;
    }
    load_word(op_u32(warp, op, 0), observed->origin + (int64_t)op->offset, pattern);
}

/* The same for two or four words, and for a load that is only counted. */
static void load_shared_words_again(struct warp *warp, const struct op *op)
{
    const struct observed_addresses *observed = &warp->observed[op->pattern];
    const struct pattern *pattern = &observed->pattern;
    uint32_t bytes = op->access.elements * WORD_BYTES;
    uint64_t first = op->offset - observed->least_offset;

    if (unlikely(first >= observed->offset_count ||
                 first + bytes - WORD_BYTES >= observed->offset_count ||
                 !is_regular(pattern, pattern->base + op->offset, bytes) ||
                 !traffic_shared_again(&state_of(warp)->requester, op->site, pattern))) {
        access_any(warp, op);
        return;
    }
    if (!op->access.counts_only)
        move_elements(warp, op, pattern, observed->origin + (int64_t)op->offset);
}

static void store_shared_word(struct warp *warp, const struct op *op)
{
    access_shared_word(warp, op, true);
}

static void count_addresses(struct warp *warp, const struct op *op, uint32_t index,
                            const uint64_t addresses[WARP_LANES], uint32_t mask)
{
    struct warp_state *state = state_of(warp);
    const struct site *site = &state->worker->run->executable->sites.items[index];
    struct pattern *pattern = &warp->observed[site->pattern].pattern;
    enum ir_space space = traffic_space(site->rule.traffic);

    observe_64(pattern, addresses, mask);
    if (space == IR_GLOBAL &&
        enter_global(warp, index, pattern, pattern->base, site->rule.lane_bytes))
        return;
    if (space == IR_SHARED &&
        enter_shared(warp, index, pattern, pattern->base, site->rule.lane_bytes))
        return;
    count_by_lane(warp, op, index, addresses, mask);
}

const struct access_handlers PER_BUILD(access_handlers) = {
    .any = access_any,
    .polling_load = polling_load,
    .load_global_word = load_global_word,
    .store_global_word = store_global_word,
    .load_shared_word = load_shared_word,
    .store_shared_word = store_shared_word,
    .load_shared_word_again = load_shared_word_again,
    .load_shared_words_again = load_shared_words_again,
    .count = count_addresses,
};
