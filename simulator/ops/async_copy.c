/*
 * cp.async and cp.async.bulk. A copy finishes at once, which is one of the timings that PTX allows,
 * so there is never a group to wait for.
 */
#include "simulator/ops/handlers.h"

#define BULK_ALIGNMENT 16
#define BULK_STEP_BYTES 1024

enum { TO, FROM, AMOUNT, BARRIER };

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

/* These bypass the load and store units, so they add to DRAM traffic but to no request count. */
void run_bulk_copy(struct warp *warp, const struct op *op)
{
    const struct ir_access *copy = &op_instruction(op)->access;

    each_lane (lane, warp->mask) {
        uint64_t to = op_u64(warp, op, TO)[lane], from = op_u64(warp, op, FROM)[lane];
        uint32_t bytes = op_u32(warp, op, AMOUNT)[lane];
        uint8_t data[BULK_STEP_BYTES];

        if (bytes % BULK_ALIGNMENT)
            warp_fault(warp, op, lane, SIM_MISALIGNED_ADDRESS,
                       "a bulk copy of %u bytes is no multiple of %d", bytes, BULK_ALIGNMENT);
        if (bytes > warp->shared_bytes)
            warp_fault(warp, op, lane, SIM_ILLEGAL_ADDRESS,
                       "a bulk copy of %u bytes is larger than the block's shared memory", bytes);
        for (uint32_t done = 0; done < bytes && !op_counts_only(op); done += sizeof data) {
            uint32_t step = MIN(bytes - done, sizeof data);

            lane_read(warp, op, lane, copy->source_space, from + done, data, step, BULK_ALIGNMENT);
            lane_write(warp, op, lane, copy->space, to + done, data, step, BULK_ALIGNMENT);
        }
        if (copy->space != copy->source_space)
            warp_count_bulk(warp, op, copy->space == IR_GLOBAL ? to : from, bytes,
                            copy->space == IR_GLOBAL);
        if (op_instruction(op)->source_count > BARRIER)
            mbarrier_complete(warp, op, lane, op_u64(warp, op, BARRIER)[lane], bytes);
    }
}
