/*
 * An instruction that is ready to run, and all that its handler may do.
 *
 * A handler runs once for a whole warp. Each register is a row of 32 lanes: uint32_t for types of
 * up to 32 bits, uint64_t for 64 bits, and one bit a lane for predicates. Above a narrow type's
 * width the bits are arbitrary, so readers truncate.
 *
 * A handler may write every lane of its destinations: the machine puts back the inactive ones, and
 * applies the guard. Inactive lanes of a source hold anything, and must not make it trap. Effects
 * on memory belong to the lanes of warp->mask, which is never empty. A destination may be the same
 * row as a source.
 */
#pragma once

#include "simulator/ir/ir.h"

#define OP_INLINE_SLOTS 6

/* The part of a warp that handlers see. */
struct warp {
    uint8_t *registers;
    uint32_t mask; /* the lanes that execute this instruction */
    uint32_t shared_bytes;
    uint8_t *shared;
    uint32_t rank_bits;                  /* its block's rank in the cluster, at RANK_SHIFT */
    struct observed_addresses *observed; /* by op->pattern */
    struct site_cursor *cursors;
};

struct op;
struct lane;
typedef void op_handler(struct warp *warp, const struct op *op);
typedef uint64_t lane_function(const struct ir_instruction *instruction, const struct lane *lane);

/* What loads, stores and atomics need of their instruction, close at hand. */
struct access_mode {
    uint8_t space; /* enum ir_space */
    uint8_t element_bytes, elements;
    uint8_t wide_address : 1, stores : 1, counts_only : 1;
};

/* Its operands are its instruction's: the results, and then the sources. */
struct op {
    op_handler *run;
    uint32_t slot[OP_INLINE_SLOTS]; /* the first of `slots`, at hand for the common handlers */
    union {
        uint64_t offset; /* of an access */
        lane_function *compute;
        const void *data;
    };
    union {
        struct access_mode access;
        uint32_t negation; /* of a comparison: all lanes or none */
        enum ir_special_register special;
    };
    uint32_t site; /* the first of those that count its requests */
    uint32_t pattern;
    uint16_t result_count;
    bool keeps_inactive_lanes; /* some result outlives its basic block */
    /* True for the first access through an address value. Later ones reuse its lanes' offsets. */
    bool computes_pattern;
    const struct op_detail *detail;
};

/* A result whose inactive lanes must survive the op. */
struct kept_row {
    uint32_t slot, bytes;
};

struct op_detail {
    const struct ir_instruction *instruction;
    op_handler *unguarded;
    uint32_t guard_slot, guard_flip;
    const struct kept_row *kept;
    uint32_t kept_count;
    uint32_t slots[]; /* the operands' offsets in warp->registers */
};

static inline const struct ir_instruction *op_instruction(const struct op *op)
{
    return op->detail->instruction;
}

static inline void *op_row(const struct warp *warp, const struct op *op, unsigned operand)
{
    return warp->registers +
           (operand < OP_INLINE_SLOTS ? op->slot[operand] : op->detail->slots[operand]);
}

#define op_u32(warp, op, operand) ((uint32_t *)op_row(warp, op, operand))
#define op_u64(warp, op, operand) ((uint64_t *)op_row(warp, op, operand))
#define op_f32(warp, op, operand) ((float *)op_row(warp, op, operand))
#define op_f64(warp, op, operand) ((double *)op_row(warp, op, operand))
#define op_predicate(warp, op, operand) (*(uint32_t *)op_row(warp, op, operand))

/* The operand that is a given source. */
static inline unsigned op_source(const struct op *op, unsigned source)
{
    return op->result_count + source;
}

/* The operand that is an element of what a load or a store moves. */
static inline unsigned access_element(const struct op *op, unsigned element)
{
    return op->access.stores ? 1 + element : element;
}

static inline bool op_counts_only(const struct op *op)
{
    return op_instruction(op)->flags & IR_COUNT_ONLY;
}

/*
 * Ends the launch, naming kernel, thread and line. It jumps out, so hold nothing that needs
 * freeing.
 */
_Noreturn void warp_fault(struct warp *warp, const struct op *op, unsigned lane,
                          enum sim_outcome outcome, const char *format, ...) PRINTF_LIKE(5, 6);

/*
 * Reports that this instruction looked at something that another thread may change, and what it
 * saw. A loop that sees the same twice running gives way to other lanes, warps and blocks.
 */
void warp_polled(struct warp *warp, uint64_t seen);

/* Stands for a memory instruction that the counts leave out. op->data is its name. */
void warp_unmodelled(struct warp *warp, const struct op *op);

/* Notes shared traffic that the counts leave out, since no rule for it has been measured. */
void warp_note_unknown_cost(struct warp *warp, enum sim_traffic traffic);

/* The space that a generic address lies in. Turns it into an address within that space. */
enum ir_space address_resolve(const struct warp *warp, uint64_t *address);

/* One lane's address in shared memory, from one in `space`. Faults if it lies elsewhere. */
uint64_t shared_address(struct warp *warp, const struct op *op, unsigned lane, enum ir_space space,
                        uint64_t address);

/*
 * One lane's access, in any space, generic included. It faults if out of bounds, or if the address
 * is no multiple of `alignment`. Neither counts traffic.
 */
void lane_read(struct warp *warp, const struct op *op, unsigned lane, enum ir_space space,
               uint64_t address, void *into, uint32_t bytes, uint32_t alignment);
void lane_write(struct warp *warp, const struct op *op, unsigned lane, enum ir_space space,
                uint64_t address, const void *from, uint32_t bytes, uint32_t alignment);

/*
 * Counts one request at a site, by the rules of the site's traffic. The addresses are within the
 * site's space, not generic. Faults like lane_read. An empty mask counts nothing.
 */
void warp_count(struct warp *warp, const struct op *op, uint32_t site,
                const uint64_t addresses[WARP_LANES], uint32_t mask);

/* Counts, at the op's site, bytes that reach L2 without a load's or a store's request. */
void warp_count_bulk(struct warp *warp, const struct op *op, uint64_t global_address,
                     uint64_t bytes);

/* Handlers that work on the machine itself. */
op_handler run_space_test, run_stack_allocation, run_stack_restore;
