/* The functions that a GPU's driver supplies: printf, assert, malloc and free. */
#include "simulator/machine/builtin.h"

#include "simulator/machine/printf.h"
#include "simulator/memory/memory.h"

static void read_generic(void *context, uint64_t address, void *into, uint32_t bytes)
{
    const struct caller *caller = context;

    lane_read(&caller->state->warp, caller->op, caller->lane, IR_GENERIC, address, into, bytes, 1);
}

static uint64_t call_printf(struct caller *caller)
{
    struct run *run = caller->state->worker->run;
    struct text *text = &caller->state->worker->text;

    if (run->executable->addresses_only)
        return 0;
    text_clear(text);

    int result = printf_format(text, builtin_argument(caller, 0), builtin_argument(caller, 1),
                               read_generic, caller);

    if (run->launch->print && text->length) {
        pthread_mutex_lock(&run->lock);
        run->launch->print(run->launch->context, text->data, text->length);
        pthread_mutex_unlock(&run->lock);
    }
    return result;
}

static void read_string(struct caller *caller, unsigned index, char *into, size_t size)
{
    uint64_t address = builtin_argument(caller, index);
    size_t length = 0;

    for (; length < size - 1; length++) {
        read_generic(caller, address + length, &into[length], 1);
        if (!into[length])
            break;
    }
    into[length] = '\0';
}

static uint64_t call_assert(struct caller *caller)
{
    const uint32_t *block = caller->state->block->index;
    char condition[300], file[256], function[300];
    uint32_t thread[3];

    if (executable_of(caller->state)->addresses_only)
        warp_fault(&caller->state->warp, caller->op, caller->lane, SIM_ASSERTION,
                   "an assertion fails");
    read_string(caller, 0, condition, sizeof condition);
    read_string(caller, 1, file, sizeof file);
    read_string(caller, 3, function, sizeof function);
    thread_coordinates(caller->state, caller->lane, thread);
    worker_stop(caller->state->worker, SIM_ASSERTION,
                "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.", file,
                (uint32_t)builtin_argument(caller, 2), function, block[0], block[1], block[2],
                thread[0], thread[1], thread[2], condition);
}

struct sim_memory *builtin_heap(const struct caller *caller)
{
    struct sim_memory *memory = caller->state->worker->run->launch->memory;

    if (memory_source(memory))
        warp_fault(&caller->state->warp, caller->op, caller->lane, SIM_UNSUPPORTED,
                   "the simulator cannot use a GPU's heap");
    return memory;
}

static uint64_t call_malloc(struct caller *caller)
{
    return memory_heap_take(builtin_heap(caller), builtin_argument(caller, 0));
}

/* A block's size is a power of two, and it is aligned to that, up to a page. */
static uint64_t call_aligned_malloc(struct caller *caller)
{
    return memory_heap_take(builtin_heap(caller),
                            MAX(builtin_argument(caller, 0), builtin_argument(caller, 1)));
}

void builtin_free(const struct caller *caller, uint64_t address)
{
    if (address && !memory_heap_give_back(builtin_heap(caller), address))
        warp_fault(&caller->state->warp, caller->op, caller->lane, SIM_ILLEGAL_ADDRESS,
                   "it frees 0x%llx, which is not allocated", (unsigned long long)address);
}

static uint64_t call_free(struct caller *caller)
{
    builtin_free(caller, builtin_argument(caller, 0));
    return 0;
}

static const struct builtin builtins[] = {
    {"vprintf", call_printf}, {"__assertfail", call_assert},
    {"malloc", call_malloc},  {"__cuda_syscall_aligned_malloc", call_aligned_malloc},
    {"free", call_free},      {NULL},
};

static const struct builtin *find_among(const struct builtin *list, const char *name)
{
    while (list->name && strcmp(list->name, name) != 0)
        list++;
    return list->name ? list : NULL;
}

static const struct builtin *find_builtin(const char *name)
{
    return find_among(builtins, name) ?: find_among(device_runtime_builtins, name);
}

bool builtin_exists(const char *name)
{
    return find_builtin(name);
}

void builtin_call(struct warp_state *state, const struct op *op, const char *name)
{
    const struct builtin *builtin = find_builtin(name);

    if (!builtin)
        warp_fault(&state->warp, op, __builtin_ctz(state->warp.mask), SIM_UNSUPPORTED,
                   "the simulator does not have the function %.200s", name);
    each_lane (lane, state->warp.mask)
        call_set_result(state, op, lane, builtin->call(&(struct caller){state, op, lane}));
}
