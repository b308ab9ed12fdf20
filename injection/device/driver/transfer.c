/* Copies and fills. Every form becomes the most general one. */
#include "injection/device/driver/texture.h"
#include "injection/device/driver/work.h"

/* One side of a transfer. */
struct region {
    CUdeviceptr start;
    size_t pitch, slice_bytes;
    enum driver_memory kind;
};

struct extent {
    size_t width, height, depth;
};

/* Host memory that CUDA does not know is taken on trust; all else must lie in one allocation. */
static bool locate(struct region *region, CUmemorytype type, struct extent extent)
{
    struct allocation *allocation = allocation_find(region->start);
    unsigned __int128 span = (unsigned __int128)(extent.depth - 1) * region->slice_bytes;

    if (span > SIZE_MAX || (extent.height > 1 && extent.width > region->pitch))
        return false;
    span += (unsigned __int128)(extent.height - 1) * region->pitch + extent.width;
    region->kind = allocation ? allocation->kind : DRIVER_PAGEABLE;
    if (!allocation)
        return type != CU_MEMORYTYPE_DEVICE && region->start != 0 && span <= PTRDIFF_MAX;
    return span <= allocation->address + allocation->bytes - region->start;
}

/* No region starts at 0, which stands for a bad handle or a copy that does not fit. */
static struct region array_region(CUarray array, size_t x_bytes, size_t y, size_t z,
                                  struct extent extent)
{
    if (!cuda_array_find(array))
        return (struct region){0};

    size_t pitch = array->row_bytes;
    size_t height = MAX(array->shape.Height, 1), depth = MAX(array->shape.Depth, 1);
    if (x_bytes > pitch || extent.width > pitch - x_bytes || y > height ||
        extent.height > height - y || z > depth || extent.depth > depth - z)
        return (struct region){0};
    return (struct region){array->address + (z * height + y) * pitch + x_bytes, pitch,
                           pitch * height};
}

#define LINEAR_REGION(copy, side)                                                              \
    (struct region)                                                                            \
    {                                                                                          \
        ((copy)->side##MemoryType == CU_MEMORYTYPE_HOST ? (CUdeviceptr)(copy)->side##Host      \
                                                        : (copy)->side##Device) +              \
            ((copy)->side##Z * (copy)->side##Height + (copy)->side##Y) * (copy)->side##Pitch + \
            (copy)->side##XInBytes,                                                            \
            (copy)->side##Pitch, (copy)->side##Pitch *(copy)->side##Height                     \
    }
#define REGION(copy, side, extent)                                                    \
    ((copy)->side##MemoryType == CU_MEMORYTYPE_ARRAY                                  \
         ? array_region((copy)->side##Array, (copy)->side##XInBytes, (copy)->side##Y, \
                        (copy)->side##Z, extent)                                      \
         : LINEAR_REGION(copy, side))

static void *row(const struct region *region, size_t y, size_t z)
{
    return (void *)(region->start + z * region->slice_bytes + y * region->pitch);
}

CUresult copy_run(const CUDA_MEMCPY3D *copy, const struct driver_place *place)
{
    struct extent extent = {copy->WidthInBytes, copy->Height, copy->Depth};
    struct region from = REGION(copy, src, extent), to = REGION(copy, dst, extent);

    if (extent.width == 0 || extent.height == 0 || extent.depth == 0)
        return CUDA_SUCCESS;
    if (!locate(&from, copy->srcMemoryType, extent) || !locate(&to, copy->dstMemoryType, extent))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t z = 0; z < extent.depth; z++)
        for (size_t y = 0; y < extent.height; y++)
            memmove(row(&to, y, z), row(&from, y, z), extent.width);

    struct driver_transfer transfer = {*place, false, from.kind, to.kind,
                                       extent.width * extent.height * extent.depth};
    NOTIFY_OWNER(transferred, &transfer);
    return CUDA_SUCCESS;
}

CUresult fill_run(const CUDA_MEMSET_NODE_PARAMS *fill, const struct driver_place *place)
{
    size_t size = fill->elementSize;
    struct extent extent = {0, fill->height, 1};
    struct region to = {fill->dst, fill->pitch};

    if (fill->width == 0 || fill->height == 0)
        return CUDA_SUCCESS;
    if ((size != 1 && size != 2 && size != 4) || fill->dst % size != 0 ||
        __builtin_mul_overflow(fill->width, size, &extent.width) ||
        !locate(&to, CU_MEMORYTYPE_DEVICE, extent))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t y = 0; y < extent.height; y++) {
        char *bytes = row(&to, y, 0);

        if (fill->value == 0) {
            allocation_clear((CUdeviceptr)bytes, extent.width);
            continue;
        }
        if (size == 1) {
            memset(bytes, (int)fill->value, extent.width);
            continue;
        }
        memcpy(bytes, &fill->value, size);
        for (size_t done = size; done < extent.width; done *= 2)
            memcpy(bytes + done, bytes, MIN(done, extent.width - done));
    }

    struct driver_transfer transfer = {*place, true, to.kind, to.kind,
                                       extent.width * extent.height};
    NOTIFY_OWNER(transferred, &transfer);
    return CUDA_SUCCESS;
}

/* Stands for the stream of a call that waits. */
#define WAIT ((CUstream)-1)

static bool is_pageable(CUmemorytype type, const void *host, CUdeviceptr device)
{
    return type != CU_MEMORYTYPE_ARRAY &&
           !allocation_find(type == CU_MEMORYTYPE_HOST ? (CUdeviceptr)host : device);
}

static CUresult submit(const struct work *work, CUstream stream)
{
    const CUDA_MEMCPY3D *copy = &work->copy;

    if (stream == WAIT)
        return stream_submit_and_wait(work);

    CUresult result = stream_resolve(&stream);
    /* The program may reuse pageable memory as soon as the call returns. */
    if (!result && !stream->capture &&
        (is_pageable(copy->srcMemoryType, copy->srcHost, copy->srcDevice) ||
         is_pageable(copy->dstMemoryType, copy->dstHost, copy->dstDevice)))
        result = stream_wait(stream);
    return result ?: stream_submit(stream, work);
}

static CUresult copy_3d(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    return REQUIRE(copy)
               ?: submit(&(struct work){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *copy}, stream);
}

static CUresult copy_2d(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    if (!copy)
        return CUDA_ERROR_INVALID_VALUE;

    CUDA_MEMCPY3D general = {
        .srcXInBytes = copy->srcXInBytes,
        .srcY = copy->srcY,
        .srcMemoryType = copy->srcMemoryType,
        .srcHost = copy->srcHost,
        .srcDevice = copy->srcDevice,
        .srcArray = copy->srcArray,
        .srcPitch = copy->srcPitch,
        .dstXInBytes = copy->dstXInBytes,
        .dstY = copy->dstY,
        .dstMemoryType = copy->dstMemoryType,
        .dstHost = copy->dstHost,
        .dstDevice = copy->dstDevice,
        .dstArray = copy->dstArray,
        .dstPitch = copy->dstPitch,
        .WidthInBytes = copy->WidthInBytes,
        .Height = copy->Height,
        .Depth = 1,
    };
    return copy_3d(&general, stream);
}

static CUresult copy_1d(CUdeviceptr to, CUmemorytype to_type, CUdeviceptr from,
                        CUmemorytype from_type, size_t bytes, CUstream stream)
{
    CUDA_MEMCPY3D general = {
        .srcMemoryType = from_type,
        .srcDevice = from,
        .dstMemoryType = to_type,
        .dstDevice = to,
        .WidthInBytes = bytes,
        .Height = 1,
        .Depth = 1,
    };

    return copy_3d(&general, stream);
}

static CUresult fill_2d(CUdeviceptr to, size_t pitch, unsigned value, unsigned size, size_t width,
                        size_t height, CUstream stream)
{
    struct work work = {CU_GRAPH_NODE_TYPE_MEMSET, .fill = {to, pitch, value, size, width, height}};

    return stream_submit(stream, &work);
}

#define ANY(pointer) (CUdeviceptr)(pointer), CU_MEMORYTYPE_UNIFIED
#define DEVICE(pointer) pointer, CU_MEMORYTYPE_DEVICE
#define FILL_1D(stream) WITH_CONTEXT(fill_2d(to, 0, value, sizeof value, count, 1, stream))
#define FILL_2D(stream) WITH_CONTEXT(fill_2d(to, pitch, value, sizeof value, width, height, stream))

/* clang-format off */
FORWARD(cuMemcpy, (CUdeviceptr to, CUdeviceptr from, size_t bytes),
        WITH_CONTEXT(copy_1d(ANY(to), ANY(from), bytes, WAIT)))
FORWARD(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
        WITH_CONTEXT(copy_1d(ANY(to), ANY(from), bytes, stream)))
FORWARD(cuMemcpyHtoD_v2, (CUdeviceptr to, const void *from, size_t bytes),
        WITH_CONTEXT(copy_1d(DEVICE(to), ANY(from), bytes, WAIT)))
FORWARD(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t bytes, CUstream stream),
        WITH_CONTEXT(copy_1d(DEVICE(to), ANY(from), bytes, stream)))
FORWARD(cuMemcpyDtoH_v2, (void *to, CUdeviceptr from, size_t bytes),
        WITH_CONTEXT(copy_1d(ANY(to), DEVICE(from), bytes, WAIT)))
FORWARD(cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, size_t bytes, CUstream stream),
        WITH_CONTEXT(copy_1d(ANY(to), DEVICE(from), bytes, stream)))
FORWARD(cuMemcpyDtoD_v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes),
        WITH_CONTEXT(copy_1d(DEVICE(to), DEVICE(from), bytes, WAIT)))
FORWARD(cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
        WITH_CONTEXT(copy_1d(DEVICE(to), DEVICE(from), bytes, stream)))
FORWARD(cuMemcpyPeer,
        (CUdeviceptr to, UNREAD CUcontext to_context, CUdeviceptr from,
         UNREAD CUcontext from_context, size_t bytes),
        WITH_CONTEXT(copy_1d(DEVICE(to), DEVICE(from), bytes, WAIT)))
FORWARD(cuMemcpyPeerAsync,
        (CUdeviceptr to, UNREAD CUcontext to_context, CUdeviceptr from,
         UNREAD CUcontext from_context, size_t bytes, CUstream stream),
        WITH_CONTEXT(copy_1d(DEVICE(to), DEVICE(from), bytes, stream)))
FORWARD(cuMemcpy2D_v2, (const CUDA_MEMCPY2D *copy), WITH_CONTEXT(copy_2d(copy, WAIT)))
FORWARD(cuMemcpy2DUnaligned_v2, (const CUDA_MEMCPY2D *copy), WITH_CONTEXT(copy_2d(copy, WAIT)))
FORWARD(cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D *copy, CUstream stream),
        WITH_CONTEXT(copy_2d(copy, stream)))
FORWARD(cuMemcpy3D_v2, (const CUDA_MEMCPY3D *copy), WITH_CONTEXT(copy_3d(copy, WAIT)))
FORWARD(cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *copy, CUstream stream),
        WITH_CONTEXT(copy_3d(copy, stream)))

FORWARD(cuMemsetD8_v2, (CUdeviceptr to, uint8_t value, size_t count), FILL_1D(NULL))
FORWARD(cuMemsetD16_v2, (CUdeviceptr to, uint16_t value, size_t count), FILL_1D(NULL))
FORWARD(cuMemsetD32_v2, (CUdeviceptr to, uint32_t value, size_t count), FILL_1D(NULL))
FORWARD(cuMemsetD8Async, (CUdeviceptr to, uint8_t value, size_t count, CUstream stream),
        FILL_1D(stream))
FORWARD(cuMemsetD16Async, (CUdeviceptr to, uint16_t value, size_t count, CUstream stream),
        FILL_1D(stream))
FORWARD(cuMemsetD32Async, (CUdeviceptr to, uint32_t value, size_t count, CUstream stream),
        FILL_1D(stream))

#define RECTANGLE(type) CUdeviceptr to, size_t pitch, type value, size_t width, size_t height
FORWARD(cuMemsetD2D8_v2, (RECTANGLE(uint8_t)), FILL_2D(NULL))
FORWARD(cuMemsetD2D16_v2, (RECTANGLE(uint16_t)), FILL_2D(NULL))
FORWARD(cuMemsetD2D32_v2, (RECTANGLE(uint32_t)), FILL_2D(NULL))
FORWARD(cuMemsetD2D8Async, (RECTANGLE(uint8_t), CUstream stream), FILL_2D(stream))
FORWARD(cuMemsetD2D16Async, (RECTANGLE(uint16_t), CUstream stream), FILL_2D(stream))
FORWARD(cuMemsetD2D32Async, (RECTANGLE(uint32_t), CUstream stream), FILL_2D(stream))
/* clang-format on */
