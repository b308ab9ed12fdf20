/* How a launch ends early, and what it then says. */
#include <stdarg.h>
#include <stdio.h>

#include "base/library_path.h"
#include "simulator/machine/machine.h"

_Noreturn void worker_stop(struct worker *worker, enum sim_outcome outcome, const char *format, ...)
{
    struct run *run = worker->run;
    uint64_t ordinal =
        worker->block && outcome < SIM_WAITS_FOR_UNSAMPLED ? worker->block->ordinal + 1 : 0;
    va_list arguments;

    pthread_mutex_lock(&run->lock);
    if (ordinal < run->stopped_ordinal) {
        run->stopped_ordinal = ordinal;
        run->result->outcome = outcome;
        va_start(arguments, format);
        vsnprintf(run->result->message.message, sizeof run->result->message.message, format,
                  arguments);
        va_end(arguments);
    }
    pthread_mutex_unlock(&run->lock);
    longjmp(worker->escape, 1);
}

static const char *kernel_name(const struct worker *worker)
{
    return worker->run->executable->name;
}

_Noreturn void worker_give_up(struct worker *worker, enum sim_outcome outcome, const char *reason)
{
    worker_stop(worker, outcome, "kernel %.400s: %s", kernel_name(worker), reason);
}

void thread_coordinates(const struct warp_state *state, unsigned lane, uint32_t index[3])
{
    for (unsigned dimension = 0; dimension < 3; dimension++)
        index[dimension] =
            state->worker->run->thread_indices[dimension][state->index * WARP_LANES + lane];
}

const char *own_source_line(const struct sim_location *location, uint32_t *line)
{
    while (location && location->inlined_at && path_is_of_library(location->file))
        location = location->inlined_at;
    *line = location ? location->line : 0;
    return location ? location->file : NULL;
}

static void describe_place(struct worker *worker, const struct op *op, char *text, size_t size)
{
    const struct ir_kernel *kernel = &worker->run->executable->ir;
    char in_source[240] = "";
    uint32_t line;

    pthread_mutex_lock(worker->run->module_lock);

    struct ir_source source = kernel->describe(kernel, op_instruction(op)->origin, &worker->arena);
    const char *file = own_source_line(source.location, &line);

    pthread_mutex_unlock(worker->run->module_lock);
    if (file)
        snprintf(in_source, sizeof in_source, "%.200s:%u, ", file, line);
    if (kernel->is_machine_code)
        snprintf(text, size, "%soffset 0x%x, %.80s", in_source, source.offset, source.mnemonic);
    else
        snprintf(text, size, "%sPTX line %u, %.80s", in_source, source.ptx_line, source.mnemonic);
}

void worker_describe_wait(struct worker *worker, struct error *message)
{
    char place[360];

    describe_place(worker, worker->polling_loop, place, sizeof place);
    error_format(message, "kernel %.300s, %s: it waits for a write to memory.", kernel_name(worker),
                 place);
}

_Noreturn void warp_fault(struct warp *warp, const struct op *op, unsigned lane,
                          enum sim_outcome outcome, const char *format, ...)
{
    struct warp_state *state = state_of(warp);
    const uint32_t *block = state->block->index;
    uint32_t thread[3];
    char what[300], place[360];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    describe_place(state->worker, op, place, sizeof place);
    thread_coordinates(state, lane, thread);
    worker_stop(state->worker, outcome,
                "kernel %.300s, block (%u,%u,%u), thread (%u,%u,%u), %s: %s",
                kernel_name(state->worker), block[0], block[1], block[2], thread[0], thread[1],
                thread[2], place, what);
}
