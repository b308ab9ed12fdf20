/* The private link between the double's libcuda and its libcupti, in place of NVIDIA's tables. */
#pragma once

#include <cupti.h>

#include "base/macros.h"
#include "injection/device/driver/observer.h"

enum callback_kind { NO_CALLBACK, API_CALLBACK, RESOURCE_CALLBACK, BUFFER_CALLBACK };

struct calling_thread {
    enum callback_kind inside;
    bool unwatched; /* the double itself is calling the driver */
    /* These describe the program's, or the tool's, outermost driver call. */
    bool is_tool;
    uint32_t correlation_id;
    uint64_t correlation_data;
    uint64_t entered_ns;
};

struct api_call {
    const struct driver_call *call;
    CUpti_CallbackId id;
    const char *name; /* as CUPTI has it */
    bool synchronizes;
};

/* What the hardware would have counted for one kernel. */
struct kernel_counts {
    uint64_t duration_ns;
    uint64_t instructions;
    uint64_t dram_read_bytes, dram_write_bytes;
    struct access_totals {
        uint64_t requests, sectors, wavefronts, conflicts;
    } local_load, local_store, shared_load, shared_store, global_load, global_store;
};

struct kernel_run {
    const struct driver_launch *launch;
    const char *name;
    unsigned registers, static_shared_bytes;
    uint64_t start_ns;
    struct kernel_counts counts;
};

/* What libcupti hears from the driver. */
struct driver_listener {
    void (*call_begins)(const struct api_call *call);
    void (*call_ends)(const struct api_call *call, CUresult result);
    void (*context_created)(const struct driver_place *place);
    void (*context_ending)(const struct driver_place *place);
    void (*module_loaded)(const struct driver_place *place, const CUpti_ModuleResourceData *module);
    void (*module_unloading)(const struct driver_place *place,
                             const CUpti_ModuleResourceData *module);
    void (*kernel_ran)(const struct kernel_run *run);
    void (*transferred)(const struct driver_transfer *transfer, uint64_t start_ns, uint64_t end_ns);
};

EXPORTED void double_listen(const struct driver_listener *listener);
EXPORTED struct calling_thread *double_thread(void);

/* Aborts once the driver is torn down, and in a child that was forked after cuInit. */
EXPORTED void double_require_alive(const char *call);
/* Aborts unless the context is alive. */
EXPORTED struct driver_place double_context(CUcontext context, const char *call);
EXPORTED bool double_capture_is_open(void);
/* Whether this code lies in the injected library, or in another library of its directory. */
EXPORTED bool double_is_tool(const void *code);

/* Evaluates a driver call of the double's own, which no tool and no rule sees. */
#define UNWATCHED(call)                      \
    __extension__({                          \
        double_thread()->unwatched = true;   \
        CUresult unwatched_result_ = (call); \
        double_thread()->unwatched = false;  \
        unwatched_result_;                   \
    })
