/*
 * cp.async. A copy finishes at once, which is one of the timings that PTX allows,
 * so there is never a group to wait for.
 */
#include "simulator/ops/handlers.h"

enum { TO, FROM, AMOUNT };

static uint32_t bytes_to_read(const struct warp *warp, const struct op *op, unsigned lane)
{
    return MIN(op_u32(warp, op, AMOUNT)[lane], op_instruction(op)->access.element_bytes);
}

void run_async_copy(struct warp *warp, const struct op *op)
{
    uint32_t size = op_instruction(op)->access.element_bytes;
    const uint64_t *to = op_u64(warp, op, TO), *from = op_u64(warp, op, FROM);
    uint32_t reading = 0, read_site = op->site + COPY_READ_SITE;

    each_lane (lane, warp->mask) {
        uint32_t bytes = bytes_to_read(warp, op, lane);

        reading |= (uint32_t)(bytes > 0) << lane;
        if (bytes > 0 && bytes < size)
            read_site =
                op->site + COPY_PARTIAL_READ_SITE; /* the rest may lie past the allocation */
    }
    warp_count(warp, op, read_site, from, reading);
    warp_count(warp, op, op->site + COPY_WRITE_SITE, to, warp->mask);
    each_lane (lane, op_counts_only(op) ? 0 : warp->mask) {
        uint8_t *into = warp->shared + (uint32_t)to[lane]; /* which counting has checked */
        uint32_t bytes = bytes_to_read(warp, op, lane);

        if (bytes)
            lane_read(warp, op, lane, IR_GLOBAL, from[lane], into, bytes, size);
        if (bytes < size)
            memset(into + bytes, 0, size - bytes);
    }
}
