/* What the files of the driver share. All of it needs the lock, which the WITH_ macros take. */
#pragma once

#include <sys/queue.h>

#include "base/array.h"
#include "injection/device/api.h"
#include "injection/device/driver/observer.h"

/* ---- Calls ---- */

enum needs { NEEDS_NOTHING, NEEDS_DRIVER, NEEDS_CONTEXT };

struct call {
    struct driver_call told;
    int saved_errno;
    bool locked;
};

CUresult call_begin(struct call *call, enum needs needs);
CUresult call_end(struct call *call, CUresult result);

/* Evaluates `body` as one call of the API. The rest initializes its struct driver_call. */
#define CALL(needs, body, ...)                                                       \
    __extension__({                                                                  \
        struct call call_ = {                                                        \
            {.name = __func__, .caller = __builtin_return_address(0), __VA_ARGS__}}; \
        call_end(&call_, call_begin(&call_, needs) ?: (CUresult)(body));             \
    })
#define WITH_DRIVER(body, ...) CALL(NEEDS_DRIVER, body, __VA_ARGS__)
#define WITH_CONTEXT(body, ...) CALL(NEEDS_CONTEXT, body, __VA_ARGS__)

/* Defines an entry point as one expression. */
#define FORWARD(name, parameters, result) \
    EXPORTED CUresult name parameters     \
    {                                     \
        return result;                    \
    }

/* For a number among a call's `arguments`. */
#define AS_POINTER(number) ((const void *)(uintptr_t)(number))

#define REQUIRE(condition) ((condition) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)
/* Stores an answer where the caller asked for it, or where the caller may have. */
#define PUT(pointer, value) \
    ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)
#define PUT_IF_ASKED(pointer, value) ((void)PUT(pointer, value), CUDA_SUCCESS)

void driver_lock(void);
void driver_unlock(void);

/* Tells the owner why the call in progress fails, and returns `result`. */
CUresult driver_trouble(CUresult result, enum cause cause, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Calls one of the owner's hooks, if it has that one. */
#define NOTIFY_OWNER(hook, ...) (driver_owner.hook ? (void)driver_owner.hook(__VA_ARGS__) : (void)0)

/* The same for the observer, if there is one. */
#define IS_OBSERVED(hook) (driver_owner.observer && driver_owner.observer->hook)
#define NOTIFY_OBSERVER(hook, ...) \
    (IS_OBSERVED(hook) ? driver_owner.observer->hook(__VA_ARGS__) : (void)0)

extern struct driver_settings driver_settings;

/* ---- Handles ---- */

/* A kind of handle. Its definition gives `release` alone. */
struct object_kind {
    void (*release)(void *object); /* frees what one holds; may be NULL */
    unsigned created;
    TAILQ_HEAD(, object) objects;
    SLIST_ENTRY(object_kind) link;
};

/* The first member of whatever a handle points to. */
struct object {
    struct object_kind *kind;
    CUcontext context; /* with which it ends; NULL if it outlives all, or another object owns it */
    unsigned id;       /* counts the objects of its kind from 1 */
    TAILQ_ENTRY(object) link;
};

/* Zeroed but for its header. NULL when memory runs out. */
void *object_create(struct object_kind *kind, size_t size, CUcontext context);
/* NULL unless the handle is a live object of that kind. Never reads through a bad one. */
void *object_find(const struct object_kind *kind, const void *handle);
/* Accepts NULL. */
void object_destroy(void *pointer);
/* The same for a handle that may be bad. */
CUresult object_destroy_handle(const struct object_kind *kind, const void *handle);
void object_destroy_all_of(CUcontext context);
/* The next of a kind in order of creation, or the first after NULL. */
void *object_next(const struct object_kind *kind, void *previous);

#define CHECK_HANDLE(kind, handle) \
    (object_find(kind, handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE)

/* ---- Devices and contexts ---- */

CUresult device_check(CUdevice device);
/* Fixes the architecture, if it was a guess: from `image` if that is not NULL. */
unsigned device_arch(const void *image);
/* Of every device. */
const struct gpu *device_gpu(void);
int device_attribute(CUdevice_attribute attribute);
size_t device_memory_bytes(void);

/* Stands for work that may be unfinished; see backlog.h. 0 is work that is done. */
typedef uint64_t ticket;

struct CUctx_st {
    struct object object;
    CUdevice device;
    unsigned id; /* new each time that a primary context starts */
    bool primary, active;
    unsigned flags, references, peers;
    size_t limits[CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1];
    CUfunc_cache cache_config;
    CUstream legacy_stream;
    ticket blocking_work; /* of all streams that the legacy stream waits for */
    CUresult fault;       /* which every call returns from then on */
    CUresult unreported;  /* which the next synchronization returns */
    struct text printed;  /* by kernels, since the last synchronization */
};

/* NULL if the thread has none. */
CUcontext context_current(void);
/* Makes it current in a thread of the driver's own. */
void context_adopt(CUcontext context);
/* Whether the current context can work; starts a primary one again after a reset. */
CUresult context_check(void);
struct driver_place context_place(CUcontext context);
/* What happens when the host waits for the device: output appears, and errors do. */
CUresult context_synchronize(CUcontext context);
void context_flush_output(CUcontext context);
