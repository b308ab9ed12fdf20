/* Masking, thread and block indices, and shuffles. */
#include "simulator/lanes/vector.h"
#include "simulator/machine/machine.h"
#include "simulator/ops/vector_build.h"

INLINE void copy_words(uint32_t *into, const uint32_t *from)
{
    all_lanes (lane)
        into[lane] = from[lane];
}

INLINE void save_row(uint64_t *saved, const void *row, enum row_bytes bytes)
{
    if (bytes == ROW_PREDICATE) {
        *(uint32_t *)saved = *(const uint32_t *)row;
        return;
    }
    copy_words((uint32_t *)saved, row);
    if (bytes == ROW_64)
        copy_words((uint32_t *)saved + WARP_LANES, (const uint32_t *)row + WARP_LANES);
}

INLINE void restore_row(void *row, const uint64_t *saved, enum row_bytes bytes, uint32_t inactive)
{
    uint32_t *words = row;
    uint64_t *pairs = row;

    if (bytes == ROW_PREDICATE) {
        *words = (*words & ~inactive) | (*(const uint32_t *)saved & inactive);
    } else if (bytes == ROW_32) {
        blend_words(words, (const uint32_t *)saved, inactive);
    } else {
        all_lanes (lane) {
            uint64_t restored = -(uint64_t)((inactive & (uint64_t)lane_bits[lane]) != 0);

            pairs[lane] = (saved[lane] & restored) | (pairs[lane] & ~restored);
        }
    }
}

static void run_keeping(struct warp *warp, const struct op *op)
{
    const struct op_detail *detail = op->detail;
    _Alignas(64) uint64_t saved[IR_MAX_RESULTS][WARP_LANES];
    uint32_t count = detail->kept_count;

    for (uint32_t i = 0; i < count; i++)
        save_row(saved[i], warp->registers + detail->kept[i].slot, detail->kept[i].bytes);
    detail->unguarded(warp, op);
    for (uint32_t i = 0; i < count; i++)
        restore_row(warp->registers + detail->kept[i].slot, saved[i], detail->kept[i].bytes,
                    ~warp->mask);
}

static void run_guarded(struct warp *warp, const struct op *op)
{
    const struct op_detail *detail = op->detail;
    uint32_t active = warp->mask;

    warp->mask &= *(const uint32_t *)(warp->registers + detail->guard_slot) ^ detail->guard_flip;
    if (warp->mask == state_of(warp)->living)
        detail->unguarded(warp, op);
    else if (warp->mask)
        run_keeping(warp, op);
    warp->mask = active;
}

static void thread_index(struct warp *warp, const struct op *op)
{
    const struct warp_state *state = state_of(warp);

    copy_words(op_u32(warp, op, 0),
               state->worker->run->thread_indices[op->special - IR_THREAD_INDEX] +
                   state->index * WARP_LANES);
}

static void block_index(struct warp *warp, const struct op *op)
{
    uint32_t *row = op_u32(warp, op, 0),
             index = state_of(warp)->block->index[op->special - IR_BLOCK_INDEX];

    all_lanes (lane)
        row[lane] = index;
}

/* A lane that takes no part gives 0; PTX leaves its value undefined. */
INLINE void shuffle(struct warp *warp, const struct op *op, enum ir_shuffle kind)
{
    const uint32_t *distances = op_u32(warp, op, 4), *limits = op_u32(warp, op, 5);
    uint32_t values[WARP_LANES] = {0};
    int32_t sources[WARP_LANES], in_range[WARP_LANES];

    all_lanes (lane) {
        int32_t self = lane, distance = distances[lane] & 31, segment = limits[lane] >> 8 & 31;
        int32_t bound = (self & segment) | (limits[lane] & 31 & ~segment);
        int32_t source = kind == IR_SHUFFLE_UP          ? self - distance
                         : kind == IR_SHUFFLE_DOWN      ? self + distance
                         : kind == IR_SHUFFLE_BUTTERFLY ? self ^ distance
                                                        : (self & segment) | (distance & ~segment);

        in_range[lane] = -(kind == IR_SHUFFLE_UP ? source >= bound : source <= bound);
        sources[lane] = in_range[lane] ? source : self;
    }
    blend_words(values, collective_pool(warp, op), collective_lanes(warp));
    permute_words(op_u32(warp, op, 0), values, sources);
    op_predicate(warp, op, 1) = lanes_to_mask(in_range);
}

static void shuffle_up(struct warp *warp, const struct op *op)
{
    shuffle(warp, op, IR_SHUFFLE_UP);
}

static void shuffle_down(struct warp *warp, const struct op *op)
{
    shuffle(warp, op, IR_SHUFFLE_DOWN);
}

static void shuffle_butterfly(struct warp *warp, const struct op *op)
{
    shuffle(warp, op, IR_SHUFFLE_BUTTERFLY);
}

static void shuffle_index(struct warp *warp, const struct op *op)
{
    shuffle(warp, op, IR_SHUFFLE_INDEX);
}

static uint32_t union_of(const uint32_t *row, uint32_t mask)
{
    uint32_t bits = 0;

    all_lanes (lane)
        bits |= row[lane] & -(uint32_t)((mask & lane_bits[lane]) != 0);
    return bits;
}

const struct warp_handlers PER_BUILD(warp_handlers) = {
    .run_guarded = run_guarded,
    .run_keeping = run_keeping,
    .thread_index = thread_index,
    .block_index = block_index,
    .shuffle = {shuffle_up, shuffle_down, shuffle_butterfly, shuffle_index},
    .union_of = union_of,
};
