/*
 * cp.async.bulk, which finishes at once. It bypasses the load and store units, so it adds to DRAM
 * traffic but to no count of requests.
 */
#include "simulator/ops/bulk_copy.h"

#include "simulator/ops/handlers.h"

static void check_alignment(const struct bulk_copy *copy, const char *what, uint64_t value,
                            uint32_t alignment)
{
    if (value % alignment)
        warp_fault(copy->warp, copy->op, copy->lane, SIM_MISALIGNED_ADDRESS,
                   "a bulk copy's %s, 0x%llx, is no multiple of %u", what,
                   (unsigned long long)value, alignment);
}

static uint32_t address_in_block(const struct warp *warp, uint32_t address, uint32_t rank)
{
    return (rank << RANK_SHIFT | low_bits(address, RANK_SHIFT)) ^ warp->rank_bits;
}

static void add_tile(struct bulk_copy *copy, uint32_t address, uint32_t barrier, uint32_t bytes)
{
    copy->barriers[copy->tile_count] = barrier;
    copy->tiles[copy->tile_count++] =
        lane_pointer(copy->warp, copy->op, copy->lane, IR_SHARED, address, bytes);
}

void bulk_find_tiles(struct bulk_copy *copy, uint64_t bytes, uint32_t alignment)
{
    struct warp *warp = copy->warp;
    const struct ir_instruction *instruction = op_instruction(copy->op);
    bool fills = instruction->access.space == IR_SHARED;
    uint32_t address = op_u64(warp, copy->op, fills ? BULK_TO : BULK_FROM)[copy->lane];
    uint32_t barrier = op_u64(warp, copy->op, BULK_BARRIER)[copy->lane];

    if (bytes > warp->shared_bytes)
        warp_fault(warp, copy->op, copy->lane, SIM_ILLEGAL_ADDRESS,
                   "a bulk copy of %llu bytes is larger than the block's shared memory",
                   (unsigned long long)bytes);
    check_alignment(copy, "shared address", address, alignment);
    warp_note_unknown_cost(warp, fills ? SIM_SHARED_ASYNC_COPY : SIM_SHARED_LOAD);
    if (!(instruction->flags & IR_MULTICAST)) {
        add_tile(copy, address, barrier, bytes);
        return;
    }
    each_lane (rank, (uint16_t)op_u32(warp, copy->op, BULK_RECEIVERS)[copy->lane]) {
        uint32_t signalled = instruction->flags & IR_SIGNALS_PAIR
                                 ? (rank & ~1U) | ((barrier ^ warp->rank_bits) >> RANK_SHIFT & 1)
                                 : rank;

        add_tile(copy, address_in_block(warp, address, rank),
                 address_in_block(warp, barrier, signalled), bytes);
    }
}

/* Other threads may be reducing into the same global memory. */
#define REDUCER(name, cell_type)                                                                  \
    static void name(enum ir_atomic operation, enum ir_type type, void *into, const void *from)   \
    {                                                                                             \
        __typeof__(cell_type) *cell = into, old = __atomic_load_n(cell, __ATOMIC_RELAXED), value; \
                                                                                                  \
        memcpy(&value, from, sizeof value);                                                       \
        while (!__atomic_compare_exchange_n(cell, &old,                                           \
                                            atomic_apply(operation, type, old, value, 0), true,   \
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED))                  \
            ;                                                                                     \
    }

REDUCER(reduce_16, uint16_t)
REDUCER(reduce_32, uint32_t)
REDUCER(reduce_64, uint64_t)

static void write_or_reduce(const struct bulk_copy *copy, enum ir_space space, uint64_t address,
                            const uint8_t *from, uint32_t bytes)
{
    static __typeof__(reduce_16) *const reducers[] = {
        [2] = reduce_16, [4] = reduce_32, [8] = reduce_64};
    const struct ir_instruction *instruction = op_instruction(copy->op);
    unsigned size = ir_type_bytes(copy->type);

    if (op_counts_only(copy->op))
        return;
    if (!(instruction->flags & IR_REDUCES)) {
        lane_write(copy->warp, copy->op, copy->lane, space, address, from, bytes, 1);
        return;
    }
    if (!reducers[size])
        warp_fault(copy->warp, copy->op, copy->lane, SIM_TRAP, "a copy cannot reduce bytes");
    for (uint32_t done = 0; done < bytes; done += size)
        reducers[size](instruction->access.atomic, copy->type,
                       lane_pointer(copy->warp, copy->op, copy->lane, space, address + done, size),
                       from + done);
}

void bulk_read_global(const struct bulk_copy *copy, uint64_t address, void *into, uint32_t bytes)
{
    warp_count_bulk(copy->warp, copy->op, address, bytes);
    if (!op_counts_only(copy->op))
        lane_read(copy->warp, copy->op, copy->lane, IR_GLOBAL, address, into, bytes, 1);
}

void bulk_write_global(const struct bulk_copy *copy, uint64_t address, const void *from,
                       uint32_t bytes)
{
    warp_count_bulk(copy->warp, copy->op, address, bytes);
    write_or_reduce(copy, IR_GLOBAL, address, from, bytes);
}

void bulk_signal(const struct bulk_copy *copy, uint32_t bytes)
{
    for (unsigned i = 0; i < copy->tile_count; i++)
        mbarrier_complete(copy->warp, copy->op, copy->lane, copy->barriers[i], bytes);
}

static void copy_bytes(struct bulk_copy *copy, uint64_t to, uint64_t from, uint32_t bytes)
{
    const struct ir_access *access = &op_instruction(copy->op)->access;

    check_alignment(copy, "size", bytes, BULK_ALIGNMENT);
    check_alignment(copy, "source", from, BULK_ALIGNMENT);
    check_alignment(copy, "destination", to, BULK_ALIGNMENT);
    bulk_find_tiles(copy, bytes, BULK_ALIGNMENT);
    if (access->space == IR_GLOBAL) {
        bulk_write_global(copy, to, copy->tiles[0], bytes);
        return;
    }
    if (access->source_space == IR_SHARED) {
        warp_note_unknown_cost(copy->warp, SIM_SHARED_LOAD);
        write_or_reduce(copy, IR_SHARED, to,
                        lane_pointer(copy->warp, copy->op, copy->lane, IR_SHARED, from, bytes),
                        bytes);
    } else if (copy->tile_count) {
        bulk_read_global(copy, from, copy->tiles[0], bytes);
        for (unsigned i = 1; i < copy->tile_count && !op_counts_only(copy->op); i++)
            memcpy(copy->tiles[i], copy->tiles[0], bytes);
    }
    bulk_signal(copy, bytes);
}

void run_bulk_copy(struct warp *warp, const struct op *op)
{
    each_lane (lane, warp->mask)
        copy_bytes(&(struct bulk_copy){warp, op, lane, op_instruction(op)->type},
                   op_u64(warp, op, BULK_TO)[lane], op_u64(warp, op, BULK_FROM)[lane],
                   op_u32(warp, op, BULK_SIZE_OR_COORDINATES)[lane]);
}
