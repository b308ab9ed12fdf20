/* Atomics. Lanes take their turns in order. */
#include <math.h>

#include "simulator/machine/machine.h"
#include "simulator/ops/handlers.h"
#include "simulator/ops/lanewise.h"

union number {
    uint64_t bits;
    float f32;
    double f64;
};

/* The 16-bit formats order as their magnitudes do, and a NaN loses. */
static uint16_t half_apply(enum ir_atomic operation, bool is_bfloat, uint16_t a, uint16_t b)
{
    uint16_t infinity = is_bfloat ? 0x7f80 : 0x7c00;
    int a_order = a & 0x8000 ? ~(a & 0x7fff) : a, b_order = b & 0x8000 ? ~(b & 0x7fff) : b;

    if (operation == IR_ATOMIC_ADD)
        return is_bfloat ? bfloat_add(a, b) : half_add(a, b);
    if ((a & 0x7fff) > infinity || (b & 0x7fff) > infinity)
        return (a & 0x7fff) > infinity ? b : a;
    return (a_order < b_order) == (operation == IR_ATOMIC_MIN) ? a : b;
}

static uint64_t float_apply(enum ir_atomic operation, enum ir_type type, uint64_t old, uint64_t b)
{
    union number x = {old}, y = {b};
    bool is_bfloat = type == IR_BF16 || type == IR_BF16X2;

    if (type == IR_F32)
        x.f32 = operation == IR_ATOMIC_ADD
                    ? x.f32 + y.f32
                    : (operation == IR_ATOMIC_MIN ? fminf : fmaxf)(x.f32, y.f32);
    else if (type == IR_F64)
        x.f64 += y.f64;
    else
        x.bits = half_apply(operation, is_bfloat, old, b) |
                 (uint32_t)half_apply(operation, is_bfloat, old >> 16, b >> 16) << 16;
    return x.bits;
}

static bool is_less(enum ir_type type, uint64_t a, uint64_t b)
{
    return type == IR_S32   ? (int32_t)a < (int32_t)b
           : type == IR_S64 ? (int64_t)a < (int64_t)b
                            : a < b;
}

/*
 * The upper word counts arrivals up from minus their number, and carries into its top bit, the
 * phase. It then starts again from the lower word's 30 bits.
 */
static uint64_t after_arrival(uint64_t state)
{
    const uint32_t phase = 1U << 31;
    uint32_t expected = state, pending = (state >> 32) + 1;

    if (!(pending & ~phase))
        pending |= (expected | phase >> 1) & ~phase;
    return (uint64_t)pending << 32 | expected;
}

uint64_t atomic_apply(enum ir_atomic operation, enum ir_type type, uint64_t old, uint64_t b,
                      uint64_t c)
{
    if (ir_types[type].class == IR_FLOAT && operation <= IR_ATOMIC_MAX)
        return float_apply(operation, type, old, b);
    switch (operation) {
    case IR_ATOMIC_ADD:
        return old + b;
    case IR_ATOMIC_MIN:
        return is_less(type, b, old) ? b : old;
    case IR_ATOMIC_MAX:
        return is_less(type, old, b) ? b : old;
    case IR_ATOMIC_AND:
        return old & b;
    case IR_ATOMIC_OR:
        return old | b;
    case IR_ATOMIC_XOR:
        return old ^ b;
    case IR_ATOMIC_INCREMENT:
        return old >= b ? 0 : old + 1;
    case IR_ATOMIC_DECREMENT:
        return old == 0 || old > b ? b : old - 1;
    case IR_ATOMIC_ARRIVE:
        return after_arrival(old);
    case IR_ATOMIC_EXCHANGE:
        return b;
    default:
        return old == b ? c : old;
    }
}

static uint64_t flush_subnormal(uint64_t bits)
{
    return bits & 0x7f800000 ? bits : bits & 0x80000000;
}

/* In global memory, single-precision addition flushes subnormals. */
static uint32_t add_floats_in(enum ir_space space, uint32_t old, uint32_t b)
{
    union number x = {space == IR_GLOBAL ? flush_subnormal(old) : old};
    union number y = {space == IR_GLOBAL ? flush_subnormal(b) : b};

    x.f32 += y.f32;
    return space == IR_GLOBAL ? flush_subnormal(x.bits) : x.bits;
}

/* The rows of one element of an atomic. */
struct update {
    enum ir_atomic operation;
    enum ir_type type;
    void *results;
    const void *b, *c;
};

/*
 * Lanes that share a cell take their turns on a copy, and the processor's cores then contend for it
 * only once. Only global memory is shared with other threads.
 */
#define UPDATER(name, cell_type, row_type, expression)                                   \
    static void name(const struct update *update, void *memory, enum ir_space space,     \
                     uint32_t lanes)                                                     \
    {                                                                                    \
        cell_type *cell = memory, first = __atomic_load_n(cell, __ATOMIC_RELAXED), old;  \
        row_type *results = update->results;                                             \
                                                                                         \
        do {                                                                             \
            old = first;                                                                 \
            each_lane (lane, lanes) {                                                    \
                cell_type b = ((const row_type *)update->b)[lane];                       \
                                                                                         \
                results[lane] = old;                                                     \
                old = expression;                                                        \
            }                                                                            \
        } while (space == IR_GLOBAL && old != first &&                                   \
                 !__atomic_compare_exchange_n(cell, &first, old, true, __ATOMIC_SEQ_CST, \
                                              __ATOMIC_RELAXED));                        \
        if (space != IR_GLOBAL)                                                          \
            *cell = old;                                                                 \
    }
#define GENERAL_UPDATER(name, cell_type, row_type)                \
    UPDATER(name, cell_type, row_type,                            \
            atomic_apply(update->operation, update->type, old, b, \
                         (cell_type)((const row_type *)update->c)[lane]))

GENERAL_UPDATER(update_16, uint16_t, uint32_t)
GENERAL_UPDATER(update_32, uint32_t, uint32_t)
GENERAL_UPDATER(update_64, uint64_t, uint64_t)
UPDATER(add_integers, uint32_t, uint32_t, old + b)
UPDATER(add_floats, uint32_t, uint32_t, add_floats_in(space, old, b))

static __typeof__(update_32) *updater_for(const struct update *update, unsigned bytes)
{
    if (bytes != WORD_BYTES)
        return bytes == 8 ? update_64 : update_16;
    if (update->operation == IR_ATOMIC_ADD && ir_types[update->type].class != IR_FLOAT)
        return add_integers;
    return update->operation == IR_ATOMIC_ADD && update->type == IR_F32 ? add_floats : update_32;
}

/* The lanes at the start of `mask` that have one address. */
static uint32_t leading_run(const uint64_t *addresses, uint32_t mask)
{
    uint64_t address = addresses[__builtin_ctz(mask)];
    uint32_t rest = mask & (mask - 1);

    while (rest && addresses[__builtin_ctz(rest)] == address)
        rest &= rest - 1;
    return mask & ~rest;
}

/* Counting has checked the address. */
static uint8_t *cell_at(struct warp *warp, const struct op *op, unsigned lane, enum ir_space space,
                        uint64_t address)
{
    struct access_mode mode = op->access;
    const struct reached_allocation *allocation = warp->cursors[op->site].allocation;

    if (space == IR_SHARED && (uint32_t)address < warp->shared_bytes)
        return warp->shared + (uint32_t)address;
    if (space != IR_GLOBAL && space != IR_SHARED)
        warp_fault(warp, op, lane, SIM_ILLEGAL_ADDRESS, "an atomic needs global or shared memory");
    if (space == IR_GLOBAL && allocation->host && address - allocation->base < allocation->bytes)
        return allocation->host + (address - allocation->base);
    return lane_pointer(warp, op, lane, space, address, mode.element_bytes * mode.elements);
}

static void update_element(struct warp *warp, const struct op *op, unsigned element,
                           const uint64_t *addresses)
{
    struct access_mode mode = op->access;
    const struct ir_instruction *instruction = op_instruction(op);
    enum ir_atomic operation = instruction->access.atomic;
    unsigned b = op_source(op, 1 + element);
    unsigned c = operation == IR_ATOMIC_COMPARE_AND_SWAP ? b + mode.elements : b;
    /* Apart from the rows, since turns may be taken again with the same sources. */
    uint64_t results[WARP_LANES] = {0};
    struct update update = {operation, instruction->type, results, op_row(warp, op, b),
                            op_row(warp, op, c)};
    __typeof__(update_32) *updater = updater_for(&update, mode.element_bytes);

    for (uint32_t rest = warp->mask, lanes; rest; rest &= ~lanes) {
        unsigned lane = __builtin_ctz(rest);
        uint64_t address = addresses[lane];
        enum ir_space space =
            mode.space == IR_GENERIC ? address_resolve(warp, &address) : mode.space;

        lanes = leading_run(addresses, rest);
        updater(&update, cell_at(warp, op, lane, space, address) + element * mode.element_bytes,
                space, lanes);
    }
    if (op->result_count)
        memcpy(op_row(warp, op, element), results, mode.element_bytes == 8 ? ROW_64 : ROW_32);
}

static void count_atomic(struct warp *warp, const struct op *op, uint64_t addresses[WARP_LANES])
{
    access_addresses(warp, op, addresses);
    if (op->access.space == IR_GENERIC)
        access_count(warp, op, addresses);
    else
        warp_count(warp, op, op->site, addresses, warp->mask);
}

void run_atomic(struct warp *warp, const struct op *op)
{
    struct access_mode mode = op->access;
    uint64_t addresses[WARP_LANES];

    count_atomic(warp, op, addresses);
    for (unsigned i = 0; i < mode.elements && !mode.counts_only; i++)
        update_element(warp, op, i, addresses);
    if (op->result_count)
        access_polled(warp, op, addresses[__builtin_ctz(warp->mask)]);
}

/* A kernel that has one runs on one thread, so the host needs no atomic of this size. */
void run_wide_atomic(struct warp *warp, const struct op *op)
{
    enum ir_space space = op->access.space;
    bool compares = op_instruction(op)->access.atomic == IR_ATOMIC_COMPARE_AND_SWAP;
    unsigned first = op_source(op, 1), last = compares ? first + 2 : first;
    uint64_t addresses[WARP_LANES], old[2];

    count_atomic(warp, op, addresses);
    each_lane (lane, warp->mask) {
        const uint64_t new[2] = {op_u64(warp, op, last)[lane], op_u64(warp, op, last + 1)[lane]};

        lane_read(warp, op, lane, space, addresses[lane], old, sizeof old, sizeof old);
        if (!compares || (old[0] == op_u64(warp, op, first)[lane] &&
                          old[1] == op_u64(warp, op, first + 1)[lane]))
            lane_write(warp, op, lane, space, addresses[lane], new, sizeof new, sizeof new);
        for (unsigned i = 0; i < op->result_count; i++)
            op_u64(warp, op, i)[lane] = old[i];
    }
    if (op->result_count)
        access_polled(warp, op, addresses[__builtin_ctz(warp->mask)]);
}
