/* Work: what a stream does, or a graph keeps for later. */
#pragma once

#include "injection/device/driver/driver.h"

enum { MAX_PARAMETER_BYTES = 32764 };

struct kernel_work {
    CUfunction function;
    unsigned function_id;
    unsigned grid[3], block[3], shared_bytes;
    unsigned cluster[3]; /* zeros without clusters */
    bool cooperative;
    /* The arguments: a pointer to each, or if that is NULL, all of them packed. */
    void **parameters;
    const void *packed;
    size_t packed_bytes;
};

/* The one kind of work that is no graph's node: cuStreamAddCallback's. */
#define WORK_CALLBACK ((CUgraphNodeType)-1)

struct callback_work {
    CUstreamCallback function;
    CUstream handle;
    void *data;
};

struct work {
    CUgraphNodeType type;
    union {
        struct kernel_work kernel;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS host;
        struct callback_work callback;
        CUdeviceptr freed;
        CUevent event;
        CUgraph child;
    };
};

/* Checks a launch as CUDA would, and loads its function. The work borrows the arguments. */
CUresult kernel_describe(struct kernel_work *work, const CUlaunchConfig *config,
                         CUfunction function, void **parameters, void **extra);
/* The same checks for a kernel's child. */
CUresult kernel_check(struct kernel_work *work);
/* Queued work may outlive the module of its kernel. */
CUresult kernel_check_loaded(const struct kernel_work *work);
const void *kernel_argument(const struct kernel_work *work, size_t index);
/* Gives the work its own copy of its arguments. Free its `parameters`. */
CUresult kernel_keep_arguments(struct kernel_work *work);

/*
 * Both leave `*paused` NULL once the launch has ended, and set while it waits for a write to
 * memory. Resuming in a context that has faulted ends it.
 */
struct kernel_run;
CUresult kernel_run(const struct kernel_work *work, const struct driver_place *place,
                    struct kernel_run **paused);
CUresult kernel_resume(struct kernel_run **paused);

/* The owner may answer by ending the launch. */
void kernel_report_progress(struct kernel_run *paused);

/* What a paused kernel did in its last turn. One that spins cannot end without help. */
enum kernel_wait { KERNEL_ADVANCED, KERNEL_POLLS, KERNEL_SPINS };
enum kernel_wait kernel_wait(const struct kernel_run *paused);

CUresult copy_run(const CUDA_MEMCPY3D *copy, const struct driver_place *place);
CUresult fill_run(const CUDA_MEMSET_NODE_PARAMS *fill, const struct driver_place *place);
CUresult event_run(CUevent event);
/* Any work but a graph. */
CUresult work_run(const struct work *work, const struct driver_place *place,
                  struct kernel_run **paused);
/* As backlog_submit, for each node. */
CUresult graph_submit(CUgraph graph, const struct driver_place *place, const ticket *after,
                      size_t count, ticket *done);

typedef ARRAY(CUgraphNode) node_list;

struct CUstream_st {
    struct object object;
    unsigned flags;
    int priority;
    bool is_default;
    ticket newest;   /* of its work */
    CUgraph capture; /* NULL unless it is being captured */
    node_list last;  /* what its next captured node follows */
};

enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

extern struct object_kind stream_kind;

/* Replaces a handle, which may name a default stream of the current context, by its stream. */
CUresult stream_resolve(CUstream *stream);
bool stream_is_capturing(CUstream handle);
/* Does the work, or adds it to the stream's capture. */
CUresult stream_submit(CUstream stream, const struct work *work);
/* Makes the stream's later work follow that too. */
CUresult stream_follow(CUstream stream, ticket work);
/* Waits for all that the stream's next work would follow. */
CUresult stream_wait(CUstream stream);
/* For the calls that wait for their work. */
CUresult stream_submit_and_wait(const struct work *work);

CUresult capture_add(CUstream stream, const struct work *work);
/* Makes the stream's next node follow these too, drawing it into their capture. */
CUresult capture_join(CUstream stream, CUgraph graph, const node_list *nodes);
/*
 * `handle` may be NULL. From any stream but the one that began it, this only invalidates the
 * capture.
 */
CUresult capture_end(CUstream origin, CUgraph *handle);
/* Invalidates the stream's capture, and returns `result`. */
CUresult capture_invalidate(CUstream stream, CUresult result);
/* Each fails, and invalidates the captures in its way, where CUDA forbids that during a capture. */
CUresult capture_forbid_waiting(CUcontext context);
CUresult capture_forbid_legacy_work(CUcontext context);
