/* Values that come from the launch and the machine, and a few small handlers. */
#include "simulator/machine/machine.h"
#include "simulator/ops/handlers.h"

/* Clocks count a warp's own instructions, so that timing loops end and results repeat. */
#define TICKS_PER_INSTRUCTION 16

static uint64_t uniform_special(struct warp_state *state, const struct op *op)
{
    uint64_t ticks = (state->requester.instructions + 1) * TICKS_PER_INSTRUCTION + state->slept_ns;

    switch (op->special) {
    case IR_FRAME:
        return state->frame->local_base + op_instruction(op)->special.addend;
    case IR_ACTIVE_LANES:
        return state->warp.mask;
    case IR_LIVING_LANES:
        return state->living;
    case IR_WARP:
        return state->index;
    case IR_MULTIPROCESSOR:
        return (state->block->ordinal * state->worker->run->cluster_blocks + state->block->rank) %
               launch_value(state->worker->run, IR_MULTIPROCESSORS);
    case IR_CLUSTER_RANK:
        return state->block->rank;
    case IR_CLOCK:
        /* Two readings in one basic block must differ. */
        return ticks + ++state->clock_readings;
    case IR_CLOCK_HIGH_WORD:
        return ticks >> 32;
    default:
        return state->block->index[op->special - IR_BLOCK_INDEX];
    }
}

static uint32_t lane_special(const struct warp_state *state, enum ir_special_register special,
                             unsigned lane)
{
    uint32_t self = 1U << lane, below = self - 1;
    const uint32_t values[] = {lane, self, below, below | self, ~(below | self), ~below};

    if (special < IR_BLOCK_INDEX)
        return state->worker->run
            ->thread_indices[special - IR_THREAD_INDEX][state->index * WARP_LANES + lane];
    return values[special - IR_LANE];
}

static bool varies_by_lane(enum ir_special_register special)
{
    return special < IR_BLOCK_INDEX || (special >= IR_LANE && special <= IR_LANES_FROM);
}

#define SPECIAL_HANDLER(name, type)                                          \
    void name(struct warp *warp, const struct op *op)                        \
    {                                                                        \
        type *row = op_row(warp, op, 0);                                     \
                                                                             \
        if (varies_by_lane(op->special)) {                                   \
            for (unsigned lane = 0; lane < WARP_LANES; lane++)               \
                row[lane] = lane_special(state_of(warp), op->special, lane); \
            return;                                                          \
        }                                                                    \
        type value = uniform_special(state_of(warp), op);                    \
                                                                             \
        for (unsigned lane = 0; lane < WARP_LANES; lane++)                   \
            row[lane] = value;                                               \
    }

SPECIAL_HANDLER(run_special_32, uint32_t)
SPECIAL_HANDLER(run_special_64, uint64_t)

void run_sleep(struct warp *warp, const struct op *op)
{
    state_of(warp)->slept_ns += first_lane_value(warp, op, 0);
    state_of(warp)->has_slept = true;
}

/* Machine code does not mark a volatile load of shared memory, but a loop around one yields. */
void run_yield(struct warp *warp, const struct op *op)
{
    (void)op;
    warp_polled(warp, 0);
    state_of(warp)->yielding |= warp->mask;
}

void run_break(struct warp *warp, const struct op *op)
{
    (void)op;
    state_of(warp)->broke_out |= warp->mask;
}

static int compare_address(const void *offset, const void *each)
{
    const struct ir_table_address *address = each;
    uint32_t within = *(const uint32_t *)offset - address->offset;

    return within < sizeof(uint64_t) ? 0 : COMPARE(*(const uint32_t *)offset, address->offset);
}

static uint32_t table_word(const struct run *run, const struct ir_table *table, uint32_t offset)
{
    const struct ir_table_address *address =
        table->address_count ? bsearch(&offset, table->addresses, table->address_count,
                                       sizeof *address, compare_address)
                             : NULL;
    uint32_t word = 0;

    if (address) {
        uint64_t base =
            address->variable == IR_NONE ? 0 : run->variable_addresses[address->variable];

        return (base + address->addend) >> 8 * (offset - address->offset);
    }
    if (offset < table->size)
        memcpy(&word, (table->is_parameters ? run->launch->parameters : table->bytes) + offset,
               MIN(sizeof word, table->size - offset));
    return word;
}

void run_look_up(struct warp *warp, const struct op *op)
{
    each_lane (lane, warp->mask)
        op_u32(warp, op, 0)[lane] = table_word(
            state_of(warp)->worker->run, op_instruction(op)->table, op_u32(warp, op, 1)[lane]);
}

/* Products there read shared memory. */
void run_tensor_memory(struct warp *warp, const struct op *op)
{
    warp_note_unknown_cost(warp, SIM_SHARED_LOAD);
    for (unsigned i = 0; i < op->result_count; i++)
        memset(op_row(warp, op, i), 0, ROW_32);
}

/* op->data names what is missing, where that is not the instruction itself. */
void run_unsupported(struct warp *warp, const struct op *op)
{
    warp_fault(warp, op, __builtin_ctz(warp->mask), SIM_UNSUPPORTED,
               "the simulator does not support %.80s",
               op->data ? (const char *)op->data : "this instruction");
}

void run_trap(struct warp *warp, const struct op *op)
{
    warp_fault(warp, op, __builtin_ctz(warp->mask), SIM_TRAP, "the kernel stopped itself");
}
