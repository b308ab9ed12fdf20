/* Memory, one lane at a time: the general case behind the vector handlers, and every fault. */
#include <inttypes.h>

#include "simulator/machine/machine.h"

/*
 * A bad address is described by its offset in an allocation that ends about this close before it.
 */
#define NEARBY_BYTES (64 * KIB)

enum ir_space address_resolve(const struct warp *warp, uint64_t *address)
{
    uint64_t window = *address / WINDOW_BYTES * WINDOW_BYTES;
    enum ir_space space = window == SHARED_WINDOW  ? IR_SHARED
                          : window == LOCAL_WINDOW ? IR_LOCAL
                          : window == PARAM_WINDOW ? IR_PARAM
                                                   : IR_GLOBAL;

    if (space == IR_SHARED || space == IR_LOCAL)
        *address -= window;
    if (space == IR_SHARED)
        *address ^= warp->rank_bits;
    return space;
}

uint64_t shared_address(struct warp *warp, const struct op *op, unsigned lane, enum ir_space space,
                        uint64_t address)
{
    if (space == IR_GENERIC && address_resolve(warp, &address) != IR_SHARED)
        warp_fault(warp, op, lane, SIM_ILLEGAL_ADDRESS, "it needs an address in shared memory");
    return address;
}

/* Constant variables lie among the global ones, so no window tells them apart. */
static bool is_constant(const struct run *run, uint64_t address)
{
    for (size_t i = 0; i < run->variable_count; i++)
        if (run->variables[i].constant &&
            address - run->variable_addresses[i] < run->variables[i].bytes)
            return true;
    return false;
}

static bool lies_in(struct warp *warp, uint64_t address, enum ir_space space)
{
    const struct run *run = state_of(warp)->worker->run;
    enum ir_space found = address_resolve(warp, &address);

    if (found == IR_GLOBAL && (space == IR_GLOBAL || space == IR_CONST))
        return is_constant(run, address) == (space == IR_CONST);
    /* PTX puts the parameters' window inside the global one. */
    return found == space || (found == IR_PARAM && space == IR_GLOBAL);
}

void run_space_test(struct warp *warp, const struct op *op)
{
    uint32_t inside = 0;

    each_lane (lane, warp->mask)
        inside |= (uint32_t)lies_in(warp, op_u64(warp, op, 1)[lane], op_instruction(op)->space)
                  << lane;
    op_predicate(warp, op, 0) = inside;
}

static _Noreturn void fault_global(struct warp *warp, const struct op *op, unsigned lane,
                                   uint64_t address, uint64_t bytes)
{
    struct worker *worker = state_of(warp)->worker;

    uint64_t variable = (address - UNPLACED_WINDOWS) / WINDOW_BYTES;
    const struct reached_allocation *nearest = NULL;

    if (address >= UNPLACED_WINDOWS && variable < worker->run->variable_count)
        warp_fault(warp, op, lane, SIM_UNSUPPORTED, "the address of %.200s is unknown",
                   worker->run->variables[variable].name);
    for (uint64_t back = 0; !nearest && back <= NEARBY_BYTES; back = MAX(2 * back, 1))
        nearest = worker_find_allocation(worker, address - back);
    if (nearest)
        warp_fault(warp, op, lane, SIM_ILLEGAL_ADDRESS,
                   "%" PRIu64 " bytes at 0x%" PRIx64 " are out of bounds, at offset %" PRIu64
                   " of an allocation of %" PRIu64 " bytes",
                   bytes, address, address - nearest->base, nearest->bytes);
    warp_fault(warp, op, lane, SIM_ILLEGAL_ADDRESS,
               "%" PRIu64 " bytes at 0x%" PRIx64 " are out of bounds, in no allocation", bytes,
               address);
}

static struct reached_allocation *check_global(struct warp *warp, const struct op *op,
                                               unsigned lane, uint64_t address, uint64_t bytes)
{
    struct reached_allocation *allocation = worker_find_allocation(state_of(warp)->worker, address);

    if (!allocation || bytes > allocation->bytes - (address - allocation->base))
        fault_global(warp, op, lane, address, bytes);
    return allocation;
}

/* The other block of the cluster that a shared address lies in, or NULL. */
static struct block *peer_at(struct warp *warp, uint32_t address)
{
    struct block *own = state_of(warp)->block;
    uint32_t rank = (address ^ warp->rank_bits) >> RANK_SHIFT;

    if (rank == own->rank || rank >= state_of(warp)->worker->run->cluster_blocks)
        return NULL;
    return own - own->rank + rank;
}

/* Shared, local and parameter addresses have 32 bits. */
static uint32_t check_window(struct warp *warp, const struct op *op, unsigned lane,
                             enum ir_space space, uint32_t address, uint32_t bytes)
{
    struct warp_state *state = state_of(warp);
    uint32_t limit = space == IR_SHARED  ? warp->shared_bytes
                     : space == IR_LOCAL ? local_limit(state->frame)
                                         : state->worker->run->kernel->parameter_bytes;

    if (space == IR_SHARED && peer_at(warp, address))
        address = low_bits(address, RANK_SHIFT);
    if (space == IR_LOCAL && address < state->local_floor)
        stack_deepen(state, address);
    if (space == IR_LOCAL && (int32_t)address < 0 && executable_of(state)->ir.is_machine_code)
        warp_fault(warp, op, lane, SIM_STACK_OVERFLOW, "the stack overflows");

    if ((uint64_t)address + bytes > limit)
        warp_fault(warp, op, lane, SIM_ILLEGAL_ADDRESS,
                   "%u bytes at offset %d are out of bounds, in %u bytes of %s", bytes,
                   (int32_t)address, limit,
                   space == IR_SHARED  ? "shared memory"
                   : space == IR_LOCAL ? "local memory"
                                       : "parameters");
    return address;
}

static void check_alignment(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                            uint32_t alignment)
{
    if (address & (alignment - 1))
        warp_fault(warp, op, lane, SIM_MISALIGNED_ADDRESS,
                   "address 0x%" PRIx64 " is misaligned, as it is no multiple of %u", address,
                   alignment);
}

uint8_t *lane_pointer(struct warp *warp, const struct op *op, unsigned lane, enum ir_space space,
                      uint64_t address, uint32_t bytes)
{
    struct warp_state *state = state_of(warp);

    if (space == IR_GLOBAL || space == IR_CONST) {
        struct reached_allocation *allocation = check_global(warp, op, lane, address, bytes);

        return allocation->host ? allocation->host + (address - allocation->base)
                                : worker_find_page(state->worker, allocation, address);
    }

    const struct block *peer = space == IR_SHARED ? peer_at(warp, address) : NULL;

    address = check_window(warp, op, lane, space, address, bytes);
    if (peer)
        return peer->shared + address;
    if (space == IR_PARAM)
        return (uint8_t *)state->worker->run->launch->parameters + address;
    return space == IR_SHARED ? warp->shared + address : local_byte(state, lane, address);
}

static void lane_copy(struct warp *warp, const struct op *op, unsigned lane, enum ir_space space,
                      uint64_t address, uint8_t *data, uint32_t bytes, bool writes)
{
    if (space == IR_GENERIC)
        space = address_resolve(warp, &address);
    /* The address of a function's own parameter is a local one. */
    if (space == IR_PARAM && address < PARAM_WINDOW && state_of(warp)->frame->caller)
        space = IR_LOCAL;
    if (writes && (space == IR_PARAM || space == IR_CONST))
        warp_fault(warp, op, lane, SIM_ILLEGAL_ADDRESS, "it writes to read-only memory");

    const struct reached_allocation *allocation = state_of(warp)->worker->recent_allocation;
    uint8_t *whole = NULL;

    if (space == IR_SHARED && (uint32_t)address + (uint64_t)bytes <= warp->shared_bytes)
        whole = warp->shared + (uint32_t)address;
    else if (space == IR_GLOBAL && allocation->host && bytes <= allocation->bytes &&
             address - allocation->base <= allocation->bytes - bytes)
        whole = allocation->host + (address - allocation->base);
    if (whole) {
        memmove(writes ? whole : data, writes ? data : whole, bytes);
        return;
    }

    /* Local memory is contiguous within a word, and on-demand memory within a sector at least. */
    uint32_t unit = space == IR_LOCAL ? WORD_BYTES : SECTOR_BYTES;

    for (uint32_t done = 0, piece; done < bytes; done += piece) {
        piece = MIN(bytes - done, unit - ((address + done) & (unit - 1)));

        uint8_t *memory = lane_pointer(warp, op, lane, space, address + done, piece);

        memcpy(writes ? memory : data + done, writes ? data + done : memory, piece);
    }
}

void lane_read(struct warp *warp, const struct op *op, unsigned lane, enum ir_space space,
               uint64_t address, void *into, uint32_t bytes, uint32_t alignment)
{
    check_alignment(warp, op, lane, address, alignment);
    lane_copy(warp, op, lane, space, address, into, bytes, false);
}

void lane_write(struct warp *warp, const struct op *op, unsigned lane, enum ir_space space,
                uint64_t address, const void *from, uint32_t bytes, uint32_t alignment)
{
    check_alignment(warp, op, lane, address, alignment);
    lane_copy(warp, op, lane, space, address, (uint8_t *)from, bytes, true);
}

void access_addresses(struct warp *warp, const struct op *op, uint64_t addresses[WARP_LANES])
{
    const void *row = op_row(warp, op, op_source(op, 0));

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        addresses[lane] = op->access.wide_address
                              ? ((const uint64_t *)row)[lane] + op->offset
                              : (uint32_t)(((const uint32_t *)row)[lane] + op->offset);
}

void move_by_lane(struct warp *warp, const struct op *op)
{
    struct access_mode mode = op->access;
    unsigned size = mode.element_bytes, bytes = size * mode.elements, pitch = MAX(size, WORD_BYTES);
    uint64_t addresses[WARP_LANES];

    access_addresses(warp, op, addresses);
    each_lane (lane, warp->mask) {
        uint8_t data[SECTOR_BYTES];

        if (!mode.stores)
            lane_read(warp, op, lane, mode.space, addresses[lane], data, bytes,
                      mode.space == IR_PARAM ? 1 : bytes);
        for (unsigned i = 0; i < mode.elements; i++) {
            uint8_t *element = (uint8_t *)op_row(warp, op, access_element(op, i)) + lane * pitch;

            if (mode.stores)
                memcpy(data + i * size, element, size);
            else
                memcpy(memset(element, 0, pitch), data + i * size, size);
        }
        if (mode.stores)
            lane_write(warp, op, lane, mode.space, addresses[lane], data, bytes, bytes);
    }
}

void access_polled(struct warp *warp, const struct op *op, uint64_t address)
{
    unsigned lane = __builtin_ctz(warp->mask);
    bool is_pair = op->access.element_bytes == 8;
    uint64_t value = 0;

    for (unsigned i = 0; i < op->result_count; i++)
        value = (value << 32 | value >> 32) ^
                (is_pair ? op_u64(warp, op, i)[lane] : op_u32(warp, op, i)[lane]);
    warp_polled(warp, address + (value << 32 | value >> 32) * 0xff51afd7ed558ccd);
    state_of(warp)->worker->polled_global |=
        (op->access.space == IR_GENERIC ? address_resolve(warp, &address) : op->access.space) ==
        IR_GLOBAL;
}

static void count_checked(struct warp *warp, const struct op *op, uint32_t site,
                          const uint64_t *addresses, uint32_t mask, uint32_t bytes)
{
    struct warp_state *state = state_of(warp);
    enum sim_traffic traffic = executable_of(state)->sites.items[site].rule.traffic;
    enum ir_space space = traffic_space(traffic);
    uint64_t checked[WARP_LANES] = {0};
    struct footprint *allocations[WARP_LANES];

    each_lane (lane, mask) {
        checked[lane] = addresses[lane];
        if (space == IR_GLOBAL)
            allocations[lane] = check_global(warp, op, lane, addresses[lane], bytes)->footprint;
        else
            checked[lane] = check_window(warp, op, lane, space, addresses[lane], bytes);
        check_alignment(warp, op, lane, addresses[lane], bytes);
        if (space == IR_SHARED && peer_at(warp, addresses[lane])) {
            warp_note_unknown_cost(warp, traffic);
            mask &= ~(1U << lane);
        }
    }
    if (mask)
        traffic_lanes(&state->requester, site, checked, mask, allocations);
}

void count_by_lane(struct warp *warp, const struct op *op, uint32_t site,
                   const uint64_t addresses[WARP_LANES], uint32_t mask)
{
    const struct executable *executable = state_of(warp)->worker->run->executable;

    count_checked(warp, op, site, addresses, mask, executable->sites.items[site].rule.lane_bytes);
}

void access_count(struct warp *warp, const struct op *op, const uint64_t addresses[WARP_LANES])
{
    struct access_mode mode = op->access;
    uint32_t bytes = mode.element_bytes * mode.elements, masks[IR_REGISTER] = {0};
    uint64_t resolved[WARP_LANES];

    if (op->site == NO_SITE)
        return;
    if (mode.space != IR_GENERIC) {
        count_checked(warp, op, op->site, addresses, warp->mask, bytes);
        return;
    }
    memcpy(resolved, addresses, sizeof resolved);
    each_lane (lane, warp->mask)
        masks[address_resolve(warp, &resolved[lane])] |= 1U << lane;
    for (enum ir_space space = IR_GLOBAL; space <= IR_LOCAL; space++)
        if (masks[space])
            count_checked(warp, op, generic_site(op->site, space), resolved, masks[space], bytes);
}

void warp_count_bulk(struct warp *warp, const struct op *op, uint64_t global_address,
                     uint64_t bytes)
{
    if (!bytes)
        return;

    struct reached_allocation *allocation =
        check_global(warp, op, __builtin_ctz(warp->mask), global_address, bytes);

    traffic_bulk(&state_of(warp)->requester, op->site, global_address, bytes,
                 allocation->footprint);
}

void warp_count(struct warp *warp, const struct op *op, uint32_t site,
                const uint64_t addresses[WARP_LANES], uint32_t mask)
{
    if (mask)
        executable_of(state_of(warp))->steps.count(warp, op, site, addresses, mask);
}

void warp_note_unknown_cost(struct warp *warp, enum sim_traffic traffic)
{
    state_of(warp)->worker->has_unknown_cost[traffic] = true;
}

void warp_unmodelled(struct warp *warp, const struct op *op)
{
    struct worker *worker = state_of(warp)->worker;

    if (!worker->unmodelled)
        worker->unmodelled = op->data;
}
