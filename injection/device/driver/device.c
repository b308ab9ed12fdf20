/* What the devices say about themselves. */
#include <stdio.h>
#include <unistd.h>

#include "injection/device/driver/driver.h"

/* The same on every architecture. Those not listed are 0, which says that a feature is absent. */
static const int fixed[CU_DEVICE_ATTRIBUTE_MAX] = {
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = ARCH_MAX_BLOCK_THREADS,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = ARCH_DEFAULT_BLOCK_SHARED_BYTES,
    [CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY] = 65536,
    [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = ARCH_WARP_THREADS,
    [CU_DEVICE_ATTRIBUTE_MAX_PITCH] = INT32_MAX,
    [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = ARCH_REGISTERS_PER_SM,
    [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = ARCH_REGISTERS_PER_SM,
    [CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = 512,
    [CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT] = 32,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH] = 131072,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH] = 1 << 28,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH] = 131072,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT] = 65536,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH] = 16384,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT] = 16384,
    [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH] = 16384,
    [CU_DEVICE_ATTRIBUTE_GPU_OVERLAP] = 1,
    [CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
    [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
    [CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
    [CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM] = 1,
    [CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
    [CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = 1,
};

/* Later toolkits ask for attributes that these headers lack. */
enum { LAST_FUTURE_ATTRIBUTE = 255 };

CUresult device_check(CUdevice device)
{
    return (unsigned)device < driver_settings.device_count ? CUDA_SUCCESS
                                                           : CUDA_ERROR_INVALID_DEVICE;
}

unsigned device_arch(const void *image)
{
    if (driver_settings.arch_is_a_guess && image) {
        unsigned arch = selection_best_device(image);

        if (arch_limits(arch))
            driver_settings.arch = arch;
    }
    driver_settings.arch_is_a_guess = false;
    return driver_settings.arch;
}

const struct gpu *device_gpu(void)
{
    return driver_settings.gpu ?: gpu_of_arch(device_arch(NULL));
}

int device_attribute(CUdevice_attribute attribute)
{
    if ((unsigned)attribute >= COUNT_OF(fixed))
        return 0;
    if (fixed[attribute])
        return fixed[attribute];

    unsigned arch = device_arch(NULL);
    const struct arch_limits *limits = arch_limits(arch);
    const struct gpu *gpu = device_gpu();

    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED:
        return device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 9;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return arch / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return arch % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return gpu->multiprocessors;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        return gpu->l2_kib * KIB;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
        return driver_settings.integrated;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        return gpu->boost_mhz * 1000;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
        return gpu->memory_mhz * 1000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
        return gpu->bus_bits;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return limits->threads_per_sm;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
        return limits->blocks_per_sm;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        return limits->shared_bytes_per_sm;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return limits->shared_bytes_per_sm - limits->reserved_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK:
        return limits->reserved_shared_bytes;
    default:
        return 0;
    }
}

size_t device_memory_bytes(void)
{
    static size_t bytes;

    if (bytes == 0)
        bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return bytes;
}

static CUresult get_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    if (attribute < 1 || (unsigned)attribute > LAST_FUTURE_ATTRIBUTE)
        return CUDA_ERROR_INVALID_VALUE;
    return PUT(value, attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? device + 1
                                                                  : device_attribute(attribute));
}

static CUresult get_name(char *name, int size)
{
    if (!name || size <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (driver_settings.name)
        snprintf(name, (size_t)size, "%s", driver_settings.name);
    else
        snprintf(name, (size_t)size, GPU_SIMULATED_PREFIX "%s",
                 driver_settings.gpu ? driver_settings.gpu->name : "device");
    return CUDA_SUCCESS;
}

static CUresult get_uuid(CUuuid *uuid, CUdevice device)
{
    CUuuid made = {"warpstat-device"};

    for (int i = 0; i < 8; i++)
        made.bytes[i] ^= (char)(driver_settings.uuid_seed >> 8 * i);
    made.bytes[15] = (char)device;
    return PUT(uuid, made);
}

static CUresult get_bus_id(char *text, int size, CUdevice device)
{
    if (!text || size <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(text, (size_t)size, "0000:%02X:00.0", device + 1);
    return CUDA_SUCCESS;
}

static CUresult find_bus_id(CUdevice *device, const char *text)
{
    for (CUdevice each = 0; text && device_check(each) == CUDA_SUCCESS; each++) {
        char own[24];

        get_bus_id(own, sizeof own, each);
        if (strcasecmp(own, text) == 0)
            return PUT(device, each);
    }
    return text ? CUDA_ERROR_INVALID_DEVICE : CUDA_ERROR_INVALID_VALUE;
}

#define WITH_DEVICE(body) WITH_DRIVER(device_check(device) ?: (body))

/* clang-format off */
FORWARD(cuDeviceGetCount, (int *count), WITH_DRIVER(PUT(count, (int)driver_settings.device_count)))
FORWARD(cuDeviceGet, (CUdevice *handle, int device), WITH_DEVICE(PUT(handle, device)))
FORWARD(cuDeviceGetName, (char *name, int size, CUdevice device), WITH_DEVICE(get_name(name, size)))
FORWARD(cuDeviceGetUuid, (CUuuid *uuid, CUdevice device), WITH_DEVICE(get_uuid(uuid, device)))
FORWARD(cuDeviceGetUuid_v2, (CUuuid *uuid, CUdevice device), WITH_DEVICE(get_uuid(uuid, device)))
FORWARD(cuDeviceTotalMem_v2, (size_t *bytes, CUdevice device),
        WITH_DEVICE(PUT(bytes, device_memory_bytes())))
FORWARD(cuDeviceGetAttribute, (int *value, CUdevice_attribute attribute, CUdevice device),
        WITH_DEVICE(get_attribute(value, attribute, device)))
FORWARD(cuDeviceComputeCapability, (int *major, int *minor, CUdevice device),
        WITH_DEVICE(PUT(major, (int)device_arch(NULL) / 10)
                        ?: PUT(minor, (int)device_arch(NULL) % 10)))
FORWARD(cuDeviceGetPCIBusId, (char *text, int size, CUdevice device),
        WITH_DEVICE(get_bus_id(text, size, device)))
FORWARD(cuDeviceGetByPCIBusId, (CUdevice *device, const char *text),
        WITH_DRIVER(find_bus_id(device, text)))
FORWARD(cuDeviceCanAccessPeer, (int *can, CUdevice device, CUdevice peer),
        WITH_DEVICE(device_check(peer) ?: PUT(can, device != peer)))
/* clang-format on */
