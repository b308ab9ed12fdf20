/* Frames, calls and returns. */
#include "simulator/machine/builtin.h"

#define MAX_CALL_DEPTH 4096
#define STACK_STEP_BYTES 256

/* Constants are filled in once, so a worker keeps each routine's frames for it. */
static struct frame *make_frame(struct worker *worker, const struct routine *routine)
{
    struct frame *frame = worker_alloc(worker, 1, sizeof *frame);

    frame->routine = routine;
    frame->registers = worker_alloc(worker, 1, routine->row_bytes);
    for (uint32_t i = 0; i < routine->constant_count; i++)
        constant_fill(worker->run, &routine->constants[i].constant,
                      frame->registers + routine->constants[i].slot);
    return frame;
}

/* Makes `bytes` of each lane's local memory usable, counting from the floor. */
static void extend_local(struct warp_state *state, uint32_t bytes)
{
    if (bytes > state->local_capacity) {
        uint32_t capacity = MAX(bytes, 2 * state->local_capacity);
        uint8_t *local = worker_alloc(state->worker, capacity, WARP_LANES);

        if (state->local_cleared)
            memcpy(local, state->local, (size_t)state->local_cleared * WARP_LANES);
        state->local = local;
        state->local_capacity = capacity;
    }
    memset(state->local + (size_t)state->local_cleared * WARP_LANES, 0,
           (size_t)(bytes - state->local_cleared) * WARP_LANES);
    state->local_cleared = bytes;
}

void stack_deepen(struct warp_state *state, uint32_t address)
{
    size_t kept = state->local_cleared;
    size_t bytes =
        MIN(MAX(2 * kept, ROUND_UP(MAX_LOCAL_BYTES - address, STACK_STEP_BYTES)), MAX_LOCAL_BYTES);

    extend_local(state, bytes);
    memmove(state->local + (bytes - kept) * WARP_LANES, state->local, kept * WARP_LANES);
    memset(state->local, 0, (bytes - kept) * WARP_LANES);
    state->local_floor = MAX_LOCAL_BYTES - bytes;
}

static uint32_t next_local_base(const struct frame *caller, const struct routine *routine)
{
    return ROUND_UP(local_limit(caller), routine->function->local_alignment);
}

static struct frame **free_frames_of(const struct warp_state *state, const struct routine *routine)
{
    return &state->worker->free_frames[routine - executable_of(state)->routines];
}

struct frame *frame_open(struct warp_state *state, const struct routine *routine,
                         struct frame *caller, uint32_t lanes)
{
    struct frame **free_frames = free_frames_of(state, routine);
    struct frame *frame = *free_frames ? *free_frames : make_frame(state->worker, routine);

    *free_frames = frame->caller;
    frame->caller = caller;
    frame->lanes = lanes;
    frame->depth = caller ? caller->depth + 1 : 0;
    frame->local_base = caller ? next_local_base(caller, routine) : state->local_floor;
    frame->local_end = frame->local_base + routine->function->local_bytes;
    if (routine->cleared_bytes)
        memset(frame->registers, 0, routine->cleared_bytes);
    if (local_limit(frame) - state->local_floor > state->local_cleared)
        extend_local(state, local_limit(frame) - state->local_floor);
    return frame;
}

struct frame *frame_leave(struct warp_state *state, struct frame *frame, uint32_t lanes)
{
    struct frame *caller = frame->caller;

    frame->lanes &= ~lanes;
    if (!frame->lanes) {
        frame->caller = *free_frames_of(state, frame->routine);
        *free_frames_of(state, frame->routine) = frame;
    }
    return caller;
}

static uint64_t largest_of_lanes(const struct warp *warp, const struct op *op, unsigned operand)
{
    uint64_t largest = 0;

    each_lane (lane, warp->mask)
        largest = MAX(largest, op_u64(warp, op, operand)[lane]);
    return largest;
}

/* The lanes of a frame share its end, so each gets as much as the greediest. */
void run_stack_allocation(struct warp *warp, const struct op *op)
{
    struct warp_state *state = state_of(warp);
    uint64_t bytes = largest_of_lanes(warp, op, 1);
    uint64_t start = ROUND_UP(state->frame->local_end, op_instruction(op)->alignment);

    if (start > MAX_LOCAL_BYTES || bytes > MAX_LOCAL_BYTES - start)
        warp_fault(warp, op, __builtin_ctz(warp->mask), SIM_STACK_OVERFLOW, "the stack overflows");
    state->frame->local_end = ROUND_UP(start + bytes, WORD_BYTES);
    if (state->frame->local_end > state->local_cleared)
        extend_local(state, state->frame->local_end);
    each_lane (lane, warp->mask)
        op_u64(warp, op, 0)[lane] = start;
}

/* Lanes that are elsewhere may still need what lies above. */
void run_stack_restore(struct warp *warp, const struct op *op)
{
    struct frame *frame = state_of(warp)->frame;
    uint64_t end = largest_of_lanes(warp, op, 0);

    if (warp->mask == frame->lanes &&
        end >= frame->local_base + frame->routine->function->local_bytes)
        frame->local_end = MIN(frame->local_end, ROUND_UP(MIN(end, MAX_LOCAL_BYTES), WORD_BYTES));
}

/* A place, within one frame: in a row of `bytes` a lane, or else at a local address. */
struct location {
    uint8_t *row;
    uint32_t address, bytes;
};

/* `call` is the caller's op; NULL for a callee's place. */
static struct location locate(const struct frame *frame, const struct op *call,
                              struct ir_place place)
{
    if (place.kind != IR_IN_FRAME)
        return (struct location){frame->registers +
                                     (call ? call->detail->slots[place.index] : place.index),
                                 0, place.bytes};
    return (struct location){NULL, frame->local_base + place.index, place.bytes};
}

static uint8_t *location_byte(const struct warp_state *state, struct location location,
                              unsigned lane, uint32_t offset)
{
    return location.row ? location.row + lane * location.bytes + offset
                        : local_byte(state, lane, location.address + offset);
}

static void transfer(const struct warp_state *state, struct location to, struct location from,
                     uint32_t lanes)
{
    uint32_t bytes = MIN(to.bytes, from.bytes), offset = 0;

    /* With no other lane to spare, a word of local memory moves as one row. */
    if (!to.row && !from.row && lanes == state->living &&
        (to.address | from.address | bytes) % WORD_BYTES == 0) {
        memmove(local_byte(state, 0, to.address), local_byte(state, 0, from.address),
                (size_t)bytes * WARP_LANES);
        return;
    }
    for (; (to.address | from.address) % WORD_BYTES == 0 && offset + WORD_BYTES <= bytes;
         offset += WORD_BYTES)
        each_lane (lane, lanes)
            memcpy(location_byte(state, to, lane, offset), location_byte(state, from, lane, offset),
                   WORD_BYTES);
    for (; offset < bytes; offset++)
        each_lane (lane, lanes)
            *location_byte(state, to, lane, offset) = *location_byte(state, from, lane, offset);
}

void call_read_argument(struct warp_state *state, const struct op *op, unsigned index,
                        unsigned lane, void *into, uint32_t bytes)
{
    const struct ir_call *call = op_instruction(op)->call;

    if (index >= call->argument_count)
        return;

    struct location from = locate(state->frame, op, call->arguments[index]);

    for (uint32_t offset = 0; offset < MIN(bytes, from.bytes); offset++)
        ((uint8_t *)into)[offset] = *location_byte(state, from, lane, offset);
}

void call_set_result(struct warp_state *state, const struct op *op, unsigned lane, uint64_t value)
{
    const struct ir_call *call = op_instruction(op)->call;
    uint64_t values[WARP_LANES] = {0};

    values[lane] = value;
    if (call->result_count)
        transfer(state, locate(state->frame, op, call->results[0]),
                 (struct location){(uint8_t *)values, 0, sizeof *values}, 1U << lane);
}

/* NULL where the kernel has no code for it. */
static const struct routine *routine_of(const struct executable *executable,
                                        const struct ir_call *call, const struct ir_symbol *callee)
{
    if (call->function != IR_NONE)
        return &executable->routines[call->function];
    for (uint32_t i = 0; i < executable->ir.function_count; i++)
        if (&executable->ir.symbols[executable->ir.functions[i].symbol] == callee)
            return &executable->routines[i];
    return NULL;
}

static void enter_function(struct warp_state *state, struct path *path,
                           const struct ir_symbol *callee)
{
    const struct op *op = path->basic_block->closing;
    const struct ir_call *call = op_instruction(op)->call;
    unsigned lane = __builtin_ctz(path->mask);

    path_enter(state, path);
    if (callee->is_external) {
        builtin_call(state, op, callee->name);
        path_follow(state, path, &path->basic_block->next);
        return;
    }

    const struct routine *routine = routine_of(executable_of(state), call, callee);

    if (!routine || callee->is_kernel ||
        call->argument_count != routine->function->parameter_count ||
        call->result_count > routine->function->result_count)
        warp_fault(&state->warp, op, lane, SIM_ILLEGAL_ADDRESS,
                   "%.200s cannot be called in this way", callee->name);
    if (path->frame->depth == MAX_CALL_DEPTH ||
        next_local_base(path->frame, routine) + routine->function->local_bytes > MAX_LOCAL_BYTES)
        warp_fault(&state->warp, op, lane, SIM_STACK_OVERFLOW, "the stack overflows, %u calls deep",
                   path->frame->depth);

    struct frame *frame = frame_open(state, routine, path->frame, path->mask);

    frame->call = path->basic_block;
    for (uint32_t i = 0; i < call->argument_count; i++)
        transfer(state, locate(frame, NULL, routine->parameters[i]),
                 locate(path->frame, op, call->arguments[i]), path->mask);
    path->frame = frame;
    path->basic_block = routine->basic_blocks;
    path->rank = 0;
}

const struct ir_symbol *call_pointed_symbol(struct warp_state *state, const struct op *op,
                                            unsigned lane, uint64_t pointer)
{
    const struct ir_kernel *kernel = &executable_of(state)->ir;
    uint64_t index = (pointer - FUNCTION_WINDOW) / FUNCTION_SPACING;

    if (pointer % FUNCTION_SPACING == 0 && index < kernel->symbol_count)
        return &kernel->symbols[index];
    warp_fault(&state->warp, op, lane, unknown_code_outcome(state),
               "it calls 0x%llx, which is no function of this module", (unsigned long long)pointer);
}

void path_call(struct warp_state *state, struct path *path)
{
    const struct op *op = path->basic_block->closing;
    const struct ir_call *call = op_instruction(op)->call;

    if (call->symbol != IR_NONE) {
        enter_function(state, path, &executable_of(state)->ir.symbols[call->symbol]);
        return;
    }

    const uint64_t *pointers = op_u64(&state->warp, op, op_source(op, 0));

    for (uint32_t rest = path->mask; rest;) {
        uint32_t first = __builtin_ctz(rest), lanes = 0;
        const struct ir_symbol *callee = call_pointed_symbol(state, op, first, pointers[first]);

        each_lane (lane, rest)
            lanes |= (uint32_t)(pointers[lane] == pointers[first]) << lane;
        rest &= ~lanes;
        enter_function(state, rest ? path_split(state, path, lanes) : path, callee);
    }
}

void path_return(struct warp_state *state, struct path *path)
{
    struct frame *frame = path->frame;
    const struct basic_block *basic_block = frame->call;
    const struct ir_call *call = op_instruction(basic_block->closing)->call;

    for (uint32_t i = 0; i < call->result_count; i++)
        transfer(state, locate(frame->caller, basic_block->closing, call->results[i]),
                 locate(frame, NULL, frame->routine->results[i]), path->mask);
    path->frame = frame_leave(state, frame, path->mask);
    path_follow(state, path, &basic_block->next);
}
