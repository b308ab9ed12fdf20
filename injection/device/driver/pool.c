/* Stream-ordered allocation. A pool holds nothing in reserve. */
#include "injection/device/driver/memory.h"
#include "injection/device/driver/work.h"

struct CUmemPoolHandle_st {
    struct object object;
    cuuint64_t release_threshold, bytes_in_use, most_bytes_in_use;
};

static struct object_kind pool_kind;

static CUresult create(CUmemoryPool *pool)
{
    *pool = object_create(&pool_kind, sizeof **pool, NULL);
    return *pool ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUmemoryPool default_pools[DRIVER_MAX_DEVICES];

static CUresult get_default(CUmemoryPool *pool, CUdevice device)
{
    return device_check(device) ?: (default_pools[device] ? CUDA_SUCCESS : create(&default_pools[device]))
               ?: PUT(pool, default_pools[device]);
}

static CUresult destroy(CUmemoryPool pool)
{
    for (size_t i = 0; i < COUNT_OF(default_pools); i++)
        if (pool == default_pools[i])
            return CUDA_ERROR_INVALID_VALUE;
    return object_destroy_handle(&pool_kind, pool);
}

/* A graph's allocation has one address for all its launches, so here it simply stays. */
static CUresult allocate(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream)
{
    CUresult result = stream_resolve(&stream)
        ?: (pool ? CHECK_HANDLE(&pool_kind, pool) : get_default(&pool, context_current()->device))
        ?: memory_allocate(address, bytes, DRIVER_DEVICE, 0);

    if (result != CUDA_SUCCESS)
        return result;

    struct allocation *allocation = allocation_find(*address);
    allocation->pool = pool;
    allocation->permanent = stream_is_capturing(stream);
    pool->bytes_in_use += bytes;
    pool->most_bytes_in_use = MAX(pool->most_bytes_in_use, pool->bytes_in_use);
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr address, CUstream stream)
{
    struct allocation *allocation = allocation_find(address);

    if (stream_is_capturing(stream))
        return REQUIRE(allocation && allocation->permanent && allocation->pool);
    if (allocation && allocation->address == address && !allocation->permanent &&
        object_find(&pool_kind, allocation->pool))
        allocation->pool->bytes_in_use -= allocation->bytes;
    return stream_submit(stream, &(struct work){CU_GRAPH_NODE_TYPE_MEM_FREE, .freed = address});
}

static CUresult get_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
        return PUT((cuuint64_t *)value, pool->release_threshold);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
        return PUT((cuuint64_t *)value, pool->bytes_in_use);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
        return PUT((cuuint64_t *)value, pool->most_bytes_in_use);
    default: /* the policies of reuse */
        return PUT((int *)value, 1);
    }
}

static CUresult set_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, const void *value)
{
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->release_threshold = *(const cuuint64_t *)value;
    if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH ||
        attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        pool->most_bytes_in_use = pool->bytes_in_use;
    return CUDA_SUCCESS;
}

#define WITH_POOL(body) WITH_DRIVER(CHECK_HANDLE(&pool_kind, pool) ?: (body))

/* clang-format off */
FORWARD(cuMemAllocAsync, (CUdeviceptr *address, size_t bytes, CUstream stream),
        WITH_CONTEXT(allocate(address, bytes, NULL, stream), .arguments = {address, AS_POINTER(bytes)}))
FORWARD(cuMemAllocFromPoolAsync,
        (CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream),
        WITH_CONTEXT(REQUIRE(pool) ?: allocate(address, bytes, pool, stream),
                     .arguments = {address, AS_POINTER(bytes)}))
FORWARD(cuMemFreeAsync, (CUdeviceptr address, CUstream stream),
        WITH_CONTEXT(stream_resolve(&stream) ?: release(address, stream),
                     .arguments = {AS_POINTER(address)}))
FORWARD(cuDeviceGetDefaultMemPool, (CUmemoryPool *pool, CUdevice device),
        WITH_DRIVER(get_default(pool, device)))
FORWARD(cuDeviceGetMemPool, (CUmemoryPool *pool, CUdevice device),
        WITH_DRIVER(get_default(pool, device)))
FORWARD(cuMemPoolCreate, (CUmemoryPool *pool, const CUmemPoolProps *properties),
        WITH_DRIVER(REQUIRE(pool && properties) ?: create(pool)))
FORWARD(cuMemPoolDestroy, (CUmemoryPool pool), WITH_DRIVER(destroy(pool)))
FORWARD(cuMemPoolTrimTo, (CUmemoryPool pool, UNREAD size_t bytes), WITH_POOL(CUDA_SUCCESS))
FORWARD(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
        WITH_POOL(get_attribute(pool, attribute, value)))
FORWARD(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value),
        WITH_POOL(REQUIRE(value) ?: set_attribute(pool, attribute, value)))
/* clang-format on */
