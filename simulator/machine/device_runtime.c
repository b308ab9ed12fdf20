/*
 * Dynamic parallelism. A kernel cannot wait for its children, so they are only handed to the
 * launch's owner. They run in the order of their launches, which satisfies any stream or event.
 */
#include "simulator/machine/builtin.h"
#include "simulator/memory/memory.h"

/* CUDA's numbers. */
enum { SUCCESS = 0, OUT_OF_MEMORY = 2, INVALID_CONFIGURATION = 9 };
enum { TAIL_LAUNCH_STREAM = 3, CREATED_HANDLE = 16 };

#define MAX_PARAMETER_BYTES (32 * KIB)

/* On the device heap, ahead of the parameters. */
struct request {
    _Alignas(64) uint64_t kernel;
    uint32_t grid[3], block[3], dynamic_shared_bytes;
};

static void write_generic(struct caller *caller, uint64_t address, const void *from, uint32_t bytes)
{
    lane_write(&caller->state->warp, caller->op, caller->lane, IR_GENERIC, address, from, bytes, 1);
}

static const struct ir_symbol *kernel_at(struct caller *caller, uint64_t pointer)
{
    const struct ir_symbol *kernel =
        call_pointed_symbol(caller->state, caller->op, caller->lane, pointer);

    if (!kernel->is_kernel || kernel->parameter_bytes > MAX_PARAMETER_BYTES)
        warp_fault(&caller->state->warp, caller->op, caller->lane, SIM_UNSUPPORTED,
                   "the simulator cannot launch %.200s", kernel->name);
    return kernel;
}

static uint64_t get_parameter_buffer(struct caller *caller)
{
    struct request request = {builtin_argument(caller, 0),
                              .dynamic_shared_bytes = builtin_argument(caller, 3)};
    struct sim_memory *heap = builtin_heap(caller);
    uint64_t address =
        memory_heap_take(heap, sizeof request + kernel_at(caller, request.kernel)->parameter_bytes);

    if (!address)
        worker_give_up(caller->state->worker, SIM_OVER_MEMORY, "the device heap is full");
    call_read_argument(caller->state, caller->op, 1, caller->lane, request.grid,
                       sizeof request.grid);
    call_read_argument(caller->state, caller->op, 2, caller->lane, request.block,
                       sizeof request.block);
    write_generic(caller, address, &request, sizeof request);
    return address + sizeof request;
}

static uint64_t launch_child(struct caller *caller)
{
    struct warp_state *state = caller->state;
    const struct sim_launch *launch = state->worker->run->launch;
    uint64_t address = builtin_argument(caller, 0) - sizeof(struct request);
    uint8_t parameters[MAX_PARAMETER_BYTES];
    struct request request;

    if (!launch->launch_child)
        warp_fault(&state->warp, caller->op, caller->lane, SIM_UNSUPPORTED,
                   "it launches a kernel itself");
    lane_read(&state->warp, caller->op, caller->lane, IR_GLOBAL, address, &request, sizeof request,
              1);

    const struct ir_symbol *kernel = kernel_at(caller, request.kernel);
    struct sim_child child = {
        .name = kernel->name,
        .dynamic_shared_bytes = request.dynamic_shared_bytes,
        .parameters = parameters,
        .parameter_bytes = kernel->parameter_bytes,
        .is_tail = builtin_argument(caller, 1) == TAIL_LAUNCH_STREAM,
    };

    memcpy(child.grid, request.grid, sizeof child.grid);
    memcpy(child.block, request.block, sizeof child.block);
    lane_read(&state->warp, caller->op, caller->lane, IR_GLOBAL, address + sizeof request,
              parameters, child.parameter_bytes, 1);
    builtin_free(caller, address);
    pthread_mutex_lock(&state->worker->run->lock);

    bool accepted = launch->launch_child(launch->context, &child);

    pthread_mutex_unlock(&state->worker->run->lock);
    state->failed_launches |= (uint32_t)!accepted << caller->lane;
    return accepted ? SUCCESS : INVALID_CONFIGURATION;
}

static uint64_t peek_at_error(struct caller *caller)
{
    return caller->state->failed_launches >> caller->lane & 1 ? INVALID_CONFIGURATION : SUCCESS;
}

static uint64_t take_error(struct caller *caller)
{
    uint64_t error = peek_at_error(caller);

    caller->state->failed_launches &= ~(1U << caller->lane);
    return error;
}

static uint64_t create_handle(struct caller *caller)
{
    write_generic(caller, builtin_argument(caller, 0), &(uint64_t){CREATED_HANDLE},
                  sizeof(uint64_t));
    return SUCCESS;
}

static uint64_t allocate(struct caller *caller)
{
    uint64_t address = memory_heap_take(builtin_heap(caller), builtin_argument(caller, 1));

    write_generic(caller, builtin_argument(caller, 0), &address, sizeof address);
    return address ? SUCCESS : OUT_OF_MEMORY;
}

static uint64_t release(struct caller *caller)
{
    builtin_free(caller, builtin_argument(caller, 0));
    return SUCCESS;
}

static uint64_t succeed(struct caller *caller)
{
    (void)caller;
    return SUCCESS;
}

const struct builtin device_runtime_builtins[] = {
    {"__cudaCDP2GetParameterBufferV2", get_parameter_buffer},
    {"__cudaCDP2LaunchDeviceV2", launch_child},
    {"__cudaCDP2LaunchDeviceV2_ptsz", launch_child},
    {"__cudaCDP2PeekAtLastError", peek_at_error},
    {"__cudaCDP2GetLastError", take_error},
    {"__cudaCDP2StreamCreateWithFlags", create_handle},
    {"__cudaCDP2EventCreateWithFlags", create_handle},
    {"__cudaCDP2EventRecord", succeed},
    {"__cudaCDP2StreamWaitEvent", succeed},
    {"__cudaCDP2EventDestroy", succeed},
    {"__cudaCDP2StreamDestroy", succeed},
    {"__cudaCDP2Malloc", allocate},
    {"__cudaCDP2Free", release},
    {NULL},
};
