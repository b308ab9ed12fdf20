/* Memory that kernels can reach. A device address is the host address of the same bytes. */
#pragma once

#include "injection/device/driver/driver.h"

struct allocation {
    struct object object;
    CUdeviceptr address;
    size_t bytes;
    enum driver_memory kind;
    CUcontext made_in;
    unsigned flags;
    bool registered; /* the program's own memory, lent to the device */
    bool permanent;  /* a variable, or a graph's: freeing it is not the program's job */
    bool is_texture; /* it holds a struct sim_texture */
    CUmemoryPool pool;
};

/*
 * Zeroed. It ends with `owner`, or only by object_destroy if that is NULL. NULL when memory runs
 * out.
 */
struct allocation *allocation_create(enum driver_memory kind, size_t bytes, CUcontext owner);
/* The one that holds the address, or NULL. */
struct allocation *allocation_find(CUdeviceptr address);
/* Zeroes a range of one allocation. Costs nothing for pages that are still untouched. */
void allocation_clear(CUdeviceptr address, size_t bytes);

CUresult memory_allocate(CUdeviceptr *address, size_t bytes, enum driver_memory kind,
                         unsigned flags);
CUresult memory_free(CUdeviceptr address);

/* All allocations, as the simulator sees them. NULL when memory runs out. */
struct sim_memory *memory_for_kernels(void);
