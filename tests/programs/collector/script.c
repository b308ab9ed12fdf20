/*
 * A Driver API program that does what its arguments say, with the kernels of kernels.cu. The table
 * of commands is at the end. It prints how many blocks ran, and exits 1 if a call fails or if a
 * launch changes errno.
 */
#include <cuda.h>
#include <cudaProfiler.h>
#include <dlfcn.h>
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CODE_LIMIT = 8, THREAD_LIMIT = 64, COPY_BYTES = 4096 };

#define CHECK(call) check(call, #call)

struct state {
    char **words;
    CUcontext context;
    CUstream stream;
    CUdeviceptr runs;
    struct code {
        CUmodule module;
        CUlibrary library;
    } codes[CODE_LIMIT];
    int code_count, current_code;
    const char *entry;
    CUgraphExec graph;
    nvtxRangeId_t range;
};

static void check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS) {
        printf("%s: %d\n", call, result);
        exit(1);
    }
}

static const char *word(struct state *state)
{
    if (!*state->words)
        abort();
    return *state->words++;
}

static int number(struct state *state)
{
    return (int)strtol(word(state), NULL, 10);
}

static void run(struct state *state);

static void make_stream(struct state *state)
{
    CHECK(cuStreamCreate(&state->stream, CU_STREAM_NON_BLOCKING));
}

static void enter_context(struct state *state)
{
    CHECK(cuCtxSetCurrent(state->context));
    CHECK(cuMemAlloc(&state->runs, 2 * (size_t)COPY_BYTES));
    CHECK(cuMemsetD32(state->runs, 0, 1));
    make_stream(state);
}

static void make_context(struct state *state)
{
    CHECK(cuInit(0));
    CHECK(cuCtxCreate(&state->context, NULL, 0, number(state)));
    enter_context(state);
}

static void destroy_context(struct state *state)
{
    CHECK(cuCtxDestroy(state->context));
}

static void use_primary_context(struct state *state)
{
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&state->context, 0));
    enter_context(state);
}

static void reset_primary_context(struct state *state)
{
    (void)state;
    CHECK(cuDevicePrimaryCtxReset(0));
}

static void open_library(struct state *state)
{
    if (!dlopen(word(state), RTLD_NOW))
        exit(1);
}

static struct code *add_code(struct state *state)
{
    state->current_code = state->code_count++;
    return &state->codes[state->current_code];
}

static void load_module(struct state *state)
{
    CHECK(cuModuleLoad(&add_code(state)->module, word(state)));
}

static void load_library(struct state *state)
{
    CHECK(cuLibraryLoadFromFile(&add_code(state)->library, word(state), NULL, NULL, 0, NULL, NULL,
                                0));
}

static void use_code(struct state *state)
{
    state->current_code = number(state);
}

static void unload(struct state *state)
{
    const struct code *code = &state->codes[state->current_code];

    CHECK(code->module ? cuModuleUnload(code->module) : cuLibraryUnload(code->library));
}

static CUfunction find_function(struct state *state)
{
    const struct code *code = &state->codes[state->current_code];
    CUfunction function;
    CUkernel kernel;

    if (code->module) {
        CHECK(cuModuleGetFunction(&function, code->module, word(state)));
        return function;
    }
    CHECK(cuLibraryGetKernel(&kernel, code->library, word(state)));
    return (CUfunction)kernel;
}

static void choose_entry(struct state *state)
{
    state->entry = word(state);
}

static CUresult launch_once(struct state *state, CUfunction function, unsigned blocks)
{
    void *parameters[] = {&state->runs};
    CUlaunchConfig config = {blocks, 1, 1, 32, 1, 1, 0, state->stream, NULL, 0};

    if (strcmp(state->entry, "extended") == 0)
        return cuLaunchKernelEx(&config, function, parameters, NULL);
    if (strcmp(state->entry, "cooperative") == 0)
        return cuLaunchCooperativeKernel(function, blocks, 1, 1, 32, 1, 1, 0, state->stream,
                                         parameters);
    return cuLaunchKernel(function, blocks, 1, 1, 32, 1, 1, 0, state->stream, parameters, NULL);
}

static void launch(struct state *state)
{
    CUfunction function = find_function(state);
    int blocks = number(state);

    for (int left = number(state); left > 0; left--) {
        errno = EDOM;
        CUresult result = launch_once(state, function, blocks);

        if (errno != EDOM)
            exit(1);
        if (result != CUDA_SUCCESS)
            printf("launch failed: %d\n", result);
    }
}

static void launch_many_shapes(struct state *state)
{
    CUfunction function = find_function(state);

    for (int blocks = number(state); blocks > 0; blocks--)
        CHECK(launch_once(state, function, blocks));
}

static void add_graph_node(struct state *state)
{
    void *parameters[] = {&state->runs};
    CUDA_KERNEL_NODE_PARAMS kernel = {find_function(state), 1, 1, 1, 32, 1, 1, 0, parameters};
    CUgraphNode node;
    CUgraph graph;

    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&node, graph, NULL, 0, &kernel));
    CHECK(cuGraphInstantiate(&state->graph, graph, 0));
}

static void begin_capture(struct state *state)
{
    CHECK(cuStreamBeginCapture(state->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static void end_capture(struct state *state)
{
    CUgraph graph;

    CHECK(cuStreamEndCapture(state->stream, &graph));
    CHECK(cuGraphInstantiate(&state->graph, graph, 0));
}

static void launch_beside(struct state *state)
{
    CUstream stream = state->stream;

    make_stream(state);
    launch(state);
    state->stream = stream;
}

static void replay(struct state *state)
{
    for (int left = number(state); left > 0; left--)
        CHECK(cuGraphLaunch(state->graph, state->stream));
}

static void copy(struct state *state)
{
    char bytes[COPY_BYTES] = {0};
    CUdeviceptr spare = state->runs + COPY_BYTES;

    CHECK(cuMemcpyHtoD(spare, bytes, COPY_BYTES));
    CHECK(cuMemcpyDtoD(spare, spare + COPY_BYTES / 2, COPY_BYTES / 2));
    CHECK(cuMemcpyDtoH(bytes, spare, COPY_BYTES / 4));
}

static void print_runs(struct state *state)
{
    unsigned runs;

    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(&runs, state->runs, sizeof runs));
    printf("%u\n", runs);
}

static void switch_profiler(struct state *state)
{
    CHECK(strcmp(word(state), "start") == 0 ? cuProfilerStart() : cuProfilerStop());
}

static void push(struct state *state)
{
    nvtxRangePushA(word(state));
}

static void push_wide(struct state *state)
{
    (void)state;
    nvtxRangePushW(L"\u00e9t\u00e9");
}

static void push_in_domain(struct state *state)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA(word(state));
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED};

    event.message.registered = nvtxDomainRegisterStringA(domain, word(state));
    nvtxDomainRangePushEx(domain, &event);
}

static void pop(struct state *state)
{
    (void)state;
    nvtxRangePop();
}

static void start_range(struct state *state)
{
    state->range = nvtxRangeStartA(word(state));
}

static void end_range(struct state *state)
{
    nvtxRangeEnd(state->range);
}

static void outlast(struct state *state)
{
    usleep(1000 * number(state));
}

/* Without exit handlers, so that the driver outlives a job which the collector has given up on. */
static void quit(struct state *state)
{
    (void)state;
    fflush(stdout);
    _exit(0);
}

static struct state state_at_exit;

static void run_at_exit(void)
{
    run(&state_at_exit);
}

static void defer(struct state *state)
{
    state_at_exit = *state;
    atexit(run_at_exit);
    while (strcmp(word(state), "join") != 0)
        continue;
}

static void fork_child(struct state *state)
{
    int status = 1;

    (void)state;
    fflush(stdout);
    if (fork() == 0) {
        nvtxRangePushA("child");
        exit(0);
    }
    if (wait(&status) < 0 || status != 0)
        exit(1);
}

static void *run_thread(void *argument)
{
    struct state *state = argument;

    if (state->context) {
        CHECK(cuCtxSetCurrent(state->context));
        make_stream(state);
    }
    run(state);
    return NULL;
}

static void run_threads(struct state *state)
{
    int count = number(state);
    pthread_t threads[THREAD_LIMIT];
    struct state copies[THREAD_LIMIT];

    for (int i = 0; i < count; i++) {
        copies[i] = *state;
        pthread_create(&threads[i], NULL, run_thread, &copies[i]);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        state->words = copies[i].words;
    }
}

static const struct command {
    const char *name;
    void (*act)(struct state *state);
} commands[] = {
    {"context", make_context}, /* DEVICE */
    {"destroy", destroy_context},
    {"primary", use_primary_context},
    {"reset", reset_primary_context},
    {"dlopen", open_library},  /* FILE */
    {"module", load_module},   /* FILE */
    {"library", load_library}, /* FILE; its kernels are launched as CUkernels */
    {"use", use_code},         /* INDEX, in the order of loading */
    {"unload", unload},
    {"via", choose_entry},          /* plain, extended or cooperative */
    {"launch", launch},             /* KERNEL BLOCKS TIMES */
    {"beside", launch_beside},      /* the same, on another stream */
    {"shapes", launch_many_shapes}, /* KERNEL COUNT */
    {"node", add_graph_node},       /* KERNEL */
    {"capture", begin_capture},
    {"end-capture", end_capture},
    {"replay", replay}, /* TIMES */
    {"copy", copy},
    {"print", print_runs},
    {"profiler", switch_profiler}, /* start or stop */
    {"push", push},                /* NAME */
    {"push-wide", push_wide},
    {"push-in", push_in_domain}, /* DOMAIN NAME */
    {"pop", pop},
    {"start-range", start_range}, /* NAME */
    {"end-range", end_range},
    {"outlast", outlast}, /* MILLISECONDS */
    {"quit", quit},
    {"at-exit", defer}, /* the commands up to "join" */
    {"fork", fork_child},
    {"threads", run_threads}, /* COUNT, which each run the commands up to "join" */
};

static void run(struct state *state)
{
    while (*state->words) {
        const char *name = word(state);
        size_t i = 0;

        if (strcmp(name, "join") == 0)
            return;
        while (strcmp(commands[i].name, name) != 0)
            if (++i == sizeof commands / sizeof *commands)
                abort();
        commands[i].act(state);
    }
}

int main(int count, char **words)
{
    struct state state = {.words = words + (count > 0), .entry = "plain"};

    run(&state);
    return 0;
}
