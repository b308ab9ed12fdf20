/* Every driver call passes here: the rules for a tool are applied, and libcupti is told. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/double/driver/parts.h"

enum trait {
    /* The queries of NVIDIA's own samples, which they make in any callback. */
    IN_ANY_CALLBACK = 1 << 0,
    /* CUPTI's manual allows these in API callbacks. */
    WAITS = 1 << 1,
    POLLS = 1 << 2,
    /* A tool never makes these. */
    CHANGES_PROGRAM = 1 << 3,
    READS_DEVICE = 1 << 4,
    ENDS_WORK = 1 << 5, /* without being a way to wait */
    BEGINS_CAPTURE = 1 << 6,
    ENDS_CAPTURE = 1 << 7,
};

/* The first row whose prefix matches counts. */
static const struct {
    const char *prefix;
    unsigned traits;
} families[] = {
    {"cuCtxGetCurrent", IN_ANY_CALLBACK},
    {"cuCtxGetDevice", IN_ANY_CALLBACK},
    {"cuGetError", IN_ANY_CALLBACK},
    {"cuCtxSynchronize", WAITS},
    {"cuStreamSynchronize", WAITS},
    {"cuEventSynchronize", WAITS},
    {"cuEventQuery", POLLS},
    {"cuStreamQuery", POLLS},
    {"cuMemcpyDtoHAsync", READS_DEVICE},
    {"cuMemcpyDtoH", READS_DEVICE | ENDS_WORK},
    {"cuMemcpy_", CHANGES_PROGRAM | ENDS_WORK},
    {"cuMemcpy", CHANGES_PROGRAM},
    {"cuMemset", CHANGES_PROGRAM},
    {"cuMemPrefetch", CHANGES_PROGRAM},
    {"cuStreamWrite", CHANGES_PROGRAM},
    {"cuLaunch", CHANGES_PROGRAM},
    {"cuGraphLaunch", CHANGES_PROGRAM},
    {"cuStreamBeginCapture", BEGINS_CAPTURE},
    {"cuStreamEndCapture", ENDS_CAPTURE},
};

static const char *const callback_names[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
#define CALL(name) [CUPTI_DRIVER_TRACE_CBID_##name] = #name,
#include "driver_calls.def"
#undef CALL
};

struct known_call {
    const char *name;
    CUpti_CallbackId id;
    unsigned traits;
};

static atomic_int open_captures;

bool double_capture_is_open(void)
{
    return open_captures > 0;
}

static CUpti_CallbackId find_id(const char *name, const char *suffix)
{
    char whole[128];

    snprintf(whole, sizeof whole, "%s%s", name, suffix);
    for (CUpti_CallbackId id = 1; id < COUNT_OF(callback_names); id++)
        if (string_equal(callback_names[id], whole))
            return id;
    return CUPTI_DRIVER_TRACE_CBID_INVALID;
}

static struct known_call describe(const char *name)
{
    struct known_call call = {name, behaviours.per_thread_ids ? find_id(name, "_ptsz") : 0};
    char delimited[128];

    if (!call.id)
        call.id = find_id(name, "");
    snprintf(delimited, sizeof delimited, "%s_", name);
    for (size_t i = 0; i < COUNT_OF(families) && !call.traits; i++)
        if (string_starts(delimited, families[i].prefix))
            call.traits = families[i].traits;
    return call;
}

static struct known_call recognize(const char *name)
{
    static __thread struct known_call recent[127];
    struct known_call *call = &recent[(uintptr_t)name % COUNT_OF(recent)];

    if (call->name != name)
        *call = describe(name);
    return *call;
}

static void check_call_in_callback(const struct known_call *call, enum callback_kind inside)
{
    if (!(call->traits & IN_ANY_CALLBACK) && !(call->traits & WAITS && inside == API_CALLBACK))
        violation("%s inside a CUPTI callback", call->name);
}

static CUresult check_tool_call(const struct known_call *call)
{
    double_require_alive(call->name);
    journal("tool %s", call->name);
    if (call->traits & CHANGES_PROGRAM)
        violation("the tool called %s, which can change the program's memory", call->name);
    if (call->traits & (WAITS | ENDS_WORK) && open_captures)
        violation("the tool called %s while a stream was being captured", call->name);
    if ((behaviours.block_worker && call->traits & (WAITS | POLLS | READS_DEVICE)) ||
        (behaviours.block_copies && call->traits & READS_DEVICE) ||
        (behaviours.busy_context && call->traits & (WAITS | ENDS_WORK)))
        block_for_good(call->name);
    if (behaviours.busy_context && call->traits & POLLS)
        return CUDA_ERROR_NOT_READY;
    return behaviours.fail_copies && call->traits & READS_DEVICE ? CUDA_ERROR_UNKNOWN
                                                                 : CUDA_SUCCESS;
}

static struct api_call api_call_of(const struct driver_call *call, const struct known_call *known)
{
    return (struct api_call){call, known->id, callback_names[known->id],
                             known->traits & (WAITS | POLLS | ENDS_WORK)};
}

/* Calls nest inside cuInit and inside callbacks. A set bit marks one that libcupti was told of. */
static __thread uint64_t announced;

CUresult call_begins(const struct driver_call *call)
{
    static atomic_ullong launches;
    struct calling_thread *thread = double_thread();

    announced <<= 1;
    if (thread->unwatched)
        return CUDA_SUCCESS;

    struct known_call known = recognize(call->name);
    struct api_call api = api_call_of(call, &known);
    bool is_tool = double_is_tool(call->caller);
    CUresult result = is_tool ? check_tool_call(&known) : CUDA_SUCCESS;

    if (thread->inside != NO_CALLBACK) {
        check_call_in_callback(&known, thread->inside);
        return result;
    }
    if (!process_is_usable())
        return CUDA_ERROR_DEINITIALIZED;
    if (behaviours.driver_version < 12050 && string_equal(call->name, "cuCtxRecordEvent"))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (behaviours.driver_version < 12030 &&
        (string_equal(call->name, "cuFuncGetName") || string_equal(call->name, "cuKernelGetName")))
        return CUDA_ERROR_NOT_SUPPORTED;
    thread->is_tool = is_tool;
    if (listener && known.id) {
        announced |= 1;
        if (behaviours.audit_memory && call->kernel_name)
            audit_call_begins(&api);
        else
            listener->call_begins(&api);
    }
    if (call->config && behaviours.fail_launch && ++launches == behaviours.fail_launch)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    return result;
}

static void end_program(void)
{
    const char *how = behaviours.end_by ? behaviours.end_by : "exit";

    journal("ending %s", how);
    if (string_equal(how, "exit"))
        exit(0);
    if (string_equal(how, "_exit"))
        _exit(0);
    if (string_equal(how, "exec"))
        execlp("true", "true", (char *)NULL);
    kill(getpid(), string_equal(how, "term") ? SIGTERM : SIGKILL);
    block_for_good("the signal");
}

void call_ends(const struct driver_call *call, CUresult result)
{
    static atomic_ullong launches;
    bool was_announced = announced & 1;

    announced >>= 1;
    if (double_thread()->unwatched)
        return;

    struct known_call known = recognize(call->name);
    struct api_call api = api_call_of(call, &known);

    if (known.traits & BEGINS_CAPTURE && result == CUDA_SUCCESS)
        open_captures++;
    if (known.traits & ENDS_CAPTURE &&
        (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED))
        open_captures--;
    if (was_announced)
        listener->call_ends(&api, result);
    if (call->config && behaviours.end_after && ++launches == behaviours.end_after)
        end_program();
}
