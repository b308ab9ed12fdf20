/* cudaDeviceProp, whose layout differs between CUDA 12 and 13. Both have the same beginning. */
#include <stddef.h>
#include <string.h>

#include "injection/device/runtime/runtime.h"
#include "injection/device/runtime/version.h"

enum layout { CUDA_12, CUDA_13 };
enum { ABSENT = 0 };

/* CUDA 11's struct is the start of CUDA 12's, under the function name that CUDA 13 took again. */
enum { BYTES_11 = 728, BYTES_12 = 1032, BYTES_13 = 1008 };

/* Does not compile unless the offset is right for the headers at hand. */
#if CUDA_VERSION < 13000
#define AT_HAND(in_12, in_13) in_12
#else
#define AT_HAND(in_12, in_13) in_13
#endif
#define CHECKED_SIZE(member, offset)                                    \
    sizeof(char[offsetof(struct cudaDeviceProp, member) == offset       \
                    ? (int)sizeof(((struct cudaDeviceProp *)0)->member) \
                    : -1])
#define FIELD(member, attribute, in_12, in_13)                                        \
    {                                                                                 \
        CU_DEVICE_ATTRIBUTE_##attribute, CHECKED_SIZE(member, AT_HAND(in_12, in_13)), \
        {                                                                             \
            in_12, in_13                                                              \
        }                                                                             \
    }

/* The members that are not zero. */
static const struct field {
    CUdevice_attribute attribute;
    unsigned short size, offset[2];
} fields[] = {
    FIELD(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK, 296, 296),
    FIELD(regsPerBlock, MAX_REGISTERS_PER_BLOCK, 304, 304),
    FIELD(warpSize, WARP_SIZE, 308, 308),
    FIELD(memPitch, MAX_PITCH, 312, 312),
    FIELD(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK, 320, 320),
    FIELD(maxThreadsDim[0], MAX_BLOCK_DIM_X, 324, 324),
    FIELD(maxThreadsDim[1], MAX_BLOCK_DIM_Y, 328, 328),
    FIELD(maxThreadsDim[2], MAX_BLOCK_DIM_Z, 332, 332),
    FIELD(maxGridSize[0], MAX_GRID_DIM_X, 336, 336),
    FIELD(maxGridSize[1], MAX_GRID_DIM_Y, 340, 340),
    FIELD(maxGridSize[2], MAX_GRID_DIM_Z, 344, 344),
    FIELD(totalConstMem, TOTAL_CONSTANT_MEMORY, 352, 352),
    FIELD(major, COMPUTE_CAPABILITY_MAJOR, 360, 360),
    FIELD(minor, COMPUTE_CAPABILITY_MINOR, 364, 364),
    FIELD(textureAlignment, TEXTURE_ALIGNMENT, 368, 368),
    FIELD(texturePitchAlignment, TEXTURE_PITCH_ALIGNMENT, 376, 376),
    FIELD(multiProcessorCount, MULTIPROCESSOR_COUNT, 388, 384),
    FIELD(canMapHostMemory, CAN_MAP_HOST_MEMORY, 400, 392),
    FIELD(maxTexture1D, MAXIMUM_TEXTURE1D_WIDTH, 408, 396),
    FIELD(maxTexture2D[0], MAXIMUM_TEXTURE2D_WIDTH, 420, 404),
    FIELD(maxTexture2D[1], MAXIMUM_TEXTURE2D_HEIGHT, 424, 408),
    FIELD(maxTexture3D[0], MAXIMUM_TEXTURE3D_WIDTH, 456, 440),
    FIELD(maxTexture3D[1], MAXIMUM_TEXTURE3D_HEIGHT, 460, 444),
    FIELD(maxTexture3D[2], MAXIMUM_TEXTURE3D_DEPTH, 464, 448),
    FIELD(concurrentKernels, CONCURRENT_KERNELS, 576, 560),
    FIELD(pciBusID, PCI_BUS_ID, 584, 568),
    FIELD(asyncEngineCount, ASYNC_ENGINE_COUNT, 600, 584),
    FIELD(unifiedAddressing, UNIFIED_ADDRESSING, 604, 588),
    FIELD(memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH, 612, 592),
    FIELD(l2CacheSize, L2_CACHE_SIZE, 616, 596),
    FIELD(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR, 624, 604),
    FIELD(streamPrioritiesSupported, STREAM_PRIORITIES_SUPPORTED, 628, 608),
    FIELD(globalL1CacheSupported, GLOBAL_L1_CACHE_SUPPORTED, 632, 612),
    FIELD(localL1CacheSupported, LOCAL_L1_CACHE_SUPPORTED, 636, 616),
    FIELD(sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 640, 624),
    FIELD(regsPerMultiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR, 648, 632),
    FIELD(managedMemory, MANAGED_MEMORY, 652, 636),
    FIELD(concurrentManagedAccess, CONCURRENT_MANAGED_ACCESS, 676, 656),
    FIELD(canUseHostPointerForRegisteredMem, CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 684, 664),
    FIELD(cooperativeLaunch, COOPERATIVE_LAUNCH, 688, 668),
    FIELD(sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 696, 672),
    FIELD(maxBlocksPerMultiProcessor, MAX_BLOCKS_PER_MULTIPROCESSOR, 712, 688),
    FIELD(reservedSharedMemPerBlock, RESERVED_SHARED_MEMORY_PER_BLOCK, 720, 696),
    FIELD(hostRegisterSupported, HOST_REGISTER_SUPPORTED, 728, 704),
    FIELD(memoryPoolsSupported, MEMORY_POOLS_SUPPORTED, 744, 720),
    FIELD(clusterLaunch, CLUSTER_LAUNCH, 772, 748),
    {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, sizeof(int), {348, ABSENT}},
    {CU_DEVICE_ATTRIBUTE_GPU_OVERLAP, sizeof(int), {384, ABSENT}},
    {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, sizeof(int), {608, ABSENT}},
};

static int get_properties(struct cudaDeviceProp *properties, int device, size_t bytes)
{
    enum layout layout = bytes == BYTES_13 ? CUDA_13 : CUDA_12;

    if (!properties)
        return cudaErrorInvalidValue;
    memset(properties, 0, bytes);

    CUresult result = cuDeviceGetName(properties->name, sizeof properties->name, device)
                          ?: cuDeviceGetUuid_v2(&properties->uuid, device)
                          ?: cuDeviceTotalMem(&properties->totalGlobalMem, device);
    for (size_t i = 0; i < COUNT_OF(fields) && result == CUDA_SUCCESS; i++) {
        int value = 0;

        result = cuDeviceGetAttribute(&value, fields[i].attribute, device);
        size_t wide = (size_t)value; /* little-endian, so its first bytes are the int */
        if (fields[i].offset[layout] != ABSENT && fields[i].offset[layout] < bytes)
            memcpy((char *)properties + fields[i].offset[layout], &wide, fields[i].size);
    }
    return result;
}

/* clang-format off */
FORWARD(cudaGetDeviceProperties, (struct cudaDeviceProp *properties, int device),
        WITH_DRIVER(get_properties(properties, device,
                                   runtime_version < 12000 ? BYTES_11 : BYTES_13)))
FORWARD(cudaGetDeviceProperties_v2, (struct cudaDeviceProp *properties, int device),
        WITH_DRIVER(get_properties(properties, device, BYTES_12)))
/* clang-format on */
