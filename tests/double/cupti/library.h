/* What the files of the double's libcupti share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/text.h"
#include "tests/double/common/journal.h"
#include "tests/double/driver/link.h"

enum { POISON = 0xDB };

/* version.c */

uint32_t library_version(void);

/* library.c */

/* A time since 1970, on CUPTI's clock. */
uint64_t library_time(uint64_t wall_ns);
/* Keeps a failure for this thread's cuptiGetLastError, and returns it. */
CUptiResult library_fail(CUptiResult result);
/* The same for a profiler call, whose failure may also end tracing. */
CUptiResult library_refuse_counters(CUptiResult result);
/* Applies the rules of every call, and the failures that the behaviours ask for. */
CUptiResult library_enter(const char *call);
/* The same for a call that takes a struct of parameters, whose size must be `known_size`. */
CUptiResult library_enter_sized(const char *call, const void *parameters, size_t known_size);

#define RETURN_ON_FAILURE(call)        \
    do {                               \
        CUptiResult failure_ = (call); \
        if (failure_ != CUPTI_SUCCESS) \
            return failure_;           \
    } while (0)
#define ENTER() RETURN_ON_FAILURE(library_enter(__func__))
#define ENTER_SIZED(parameters, type) \
    RETURN_ON_FAILURE(library_enter_sized(__func__, parameters, type##_STRUCT_SIZE))

/* clients.c */

void clients_after_launch(void);

/* callbacks.c */

/* Ends the subscription. */
void callbacks_reset(void);
bool callback_is_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id);
/* Calls the subscriber if it wants that, then poisons the `size` bytes of `data`. */
void callback_issue(CUpti_CallbackDomain domain, CUpti_CallbackId id, void *data, size_t size);
void callback_for_call(const struct api_call *call, CUpti_ApiCallbackSite site, CUresult result);
void callback_for_context(CUpti_CallbackId id, const struct driver_place *place);
void callback_for_module(CUpti_CallbackId id, const struct driver_place *place,
                         const CUpti_ModuleResourceData *module);

/* activity.c */

enum visibility { RECORD_WHOLE, RECORD_UNTIMED, RECORD_OMITTED };

bool activity_is_enabled(CUpti_ActivityKind kind);
void activity_disable_all(void);
size_t activity_record_size(CUpti_ActivityKind kind);
void activity_add_kernel(const struct kernel_run *run, enum visibility visibility);
void activity_add_transfer(const struct driver_transfer *transfer, uint64_t start_ns,
                           uint64_t end_ns);
void activity_add_call(const struct api_call *call, CUresult result);
void activity_module_unloading(void);

/* buffers.c */

/* Copies the record into a client's buffer. Work on the GPU may stay incomplete for a while. */
void buffers_add(const void *record, size_t size, bool is_gpu_work);
void buffers_drop_record(void);
/* The GPU has finished all its work. */
void buffers_complete(void);
void buffers_flush(bool forced);
/* Another client registers its own callbacks. */
void buffers_steal(void);
/* Records that have not gone back to the client are lost. */
void buffers_lose_records(void);
/* The same, and the client must register anew. */
void buffers_forget_client(void);
/* Only a forced flush delivers the buffer of the latest record. */
void buffers_hold_latest(void);

/* ranges.c */

enum visibility ranges_count_kernel(const struct kernel_run *run);
bool ranges_enabled_by_another_thread(void);
void ranges_context_ending(CUcontext context);
/* Aborts for an index beyond the ranges. NULL if this is no counter data image. */
const struct kernel_counts *ranges_read(const uint8_t *image, size_t size, size_t index,
                                        uint64_t *metrics);

/* host.c */

/* The bit that stands for a metric in a set of them; 0 for one that the double cannot count. */
uint64_t host_metric_bit(const char *name);
/* 0 if this is no config image. */
size_t host_pass_count(const uint8_t *config, size_t size);

/* quick_host.c */

/* Answers the host API call of that name, in place of NVIDIA's library. */
CUptiResult quick_host_call(const char *name, void *parameters);
