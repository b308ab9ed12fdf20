/* mbarrier: a barrier that lives in 8 bytes of shared memory. */
#include "simulator/machine/machine.h"
#include "simulator/ops/handlers.h"

#define MAX_COUNT ((1 << 20) - 1)

/*
 * This is Hopper's layout, which machine code builds and reads with plain arithmetic. Counts of
 * arrivals are negated. The token that an arrival returns is the mbarrier as it was before.
 */
union mbarrier {
    struct {
        uint64_t : 1, minus_expected : 20;
        int64_t pending_bytes : 21;
        uint64_t : 1, minus_pending : 20, phase : 1;
    };
    uint64_t bits;
};

static uint32_t pending_arrivals(union mbarrier barrier)
{
    return -(uint32_t)barrier.minus_pending & MAX_COUNT;
}

enum { ADDRESS, ARRIVALS, BYTES };
enum { STATE = ADDRESS + 1 };

/* Where some copies are left out, the bytes that they would bring must not be waited for. */
static bool counts_bytes(struct warp *warp)
{
    return !executable_of(state_of(warp))->skips_copies;
}

static union mbarrier load(struct warp *warp, const struct op *op, unsigned lane, uint64_t address)
{
    union mbarrier barrier;

    lane_read(warp, op, lane, IR_SHARED, address, &barrier, sizeof barrier, sizeof barrier);
    return barrier;
}

static void store(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                  union mbarrier barrier)
{
    if (barrier.minus_pending == 0 && barrier.pending_bytes == 0) {
        barrier.phase ^= 1;
        barrier.minus_pending = barrier.minus_expected;
        /* Programs count on copies taking long enough for every waiting warp to see each phase. */
        state_of(warp)->turn = TIMESLICE_OVER;
    }
    lane_write(warp, op, lane, IR_SHARED, address, &barrier, sizeof barrier, sizeof barrier);
}

void mbarrier_complete(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                       uint32_t bytes)
{
    union mbarrier barrier = load(warp, op, lane, address);

    barrier.pending_bytes -= counts_bytes(warp) ? (int64_t)bytes : 0;
    store(warp, op, lane, address, barrier);
}

static uint64_t mbarrier_address(struct warp *warp, const struct op *op, unsigned lane)
{
    return shared_address(warp, op, lane, op_instruction(op)->mbarrier.space,
                          op_u64(warp, op, op_source(op, ADDRESS))[lane]);
}

void run_mbarrier_init(struct warp *warp, const struct op *op)
{
    each_lane (lane, warp->mask) {
        uint32_t count = op_u32(warp, op, ARRIVALS)[lane];
        union mbarrier barrier = {0};

        barrier.minus_expected = barrier.minus_pending = -count;

        if (count == 0 || count > MAX_COUNT)
            warp_fault(warp, op, lane, SIM_TRAP, "an mbarrier cannot expect %u arrivals", count);
        store(warp, op, lane, mbarrier_address(warp, op, lane), barrier);
    }
}

void run_mbarrier_set(struct warp *warp, const struct op *op)
{
    each_lane (lane, warp->mask)
        lane_write(warp, op, lane, IR_SHARED, mbarrier_address(warp, op, lane),
                   &op_u64(warp, op, STATE)[lane], sizeof(union mbarrier), sizeof(union mbarrier));
}

void run_mbarrier_update(struct warp *warp, const struct op *op)
{
    each_lane (lane, warp->mask) {
        uint64_t address = mbarrier_address(warp, op, lane);
        uint32_t arrivals = op_u32(warp, op, op_source(op, ARRIVALS))[lane];
        int32_t bytes = op_u32(warp, op, op_source(op, BYTES))[lane];
        union mbarrier before = load(warp, op, lane, address), barrier = before;

        if (arrivals > pending_arrivals(barrier))
            warp_fault(warp, op, lane, SIM_TRAP, "more arrivals than the mbarrier expects");
        barrier.pending_bytes += counts_bytes(warp) ? bytes : 0;
        barrier.minus_expected += op_instruction(op)->mbarrier.drops ? arrivals : 0;
        barrier.minus_pending += arrivals;
        store(warp, op, lane, address, barrier);
        op_u64(warp, op, 0)[lane] = before.bits;
    }
}

void run_mbarrier_test(struct warp *warp, const struct op *op)
{
    bool by_parity = op_instruction(op)->mbarrier.by_parity;
    uint32_t complete = 0;
    uint64_t seen = 0;

    each_lane (lane, warp->mask) {
        union mbarrier now = load(warp, op, lane, mbarrier_address(warp, op, lane));
        uint64_t awaited = op_u64(warp, op, op_source(op, STATE))[lane];

        if (by_parity ? (now.phase ^ awaited) & 1
                      : now.phase != (union mbarrier){.bits = awaited}.phase)
            complete |= 1U << lane;
        seen += now.bits;
    }
    op_predicate(warp, op, 0) = complete;
    if (complete != warp->mask)
        warp_polled(warp, seen);
}

void run_mbarrier_pending(struct warp *warp, const struct op *op)
{
    each_lane (lane, warp->mask)
        op_u32(warp, op, 0)[lane] =
            pending_arrivals((union mbarrier){.bits = op_u64(warp, op, 1)[lane]});
}
