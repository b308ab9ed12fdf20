#include "injection/gpu/devices.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/binary/arch.h"
#include "injection/gpu/deadline.h"
#include "injection/gpu/driver.h"
#include "injection/gpu/worker.h"
#include "injection/recorder/recorder.h"

struct description {
    struct device device;
    char name[256];
    int clock_khz, memory_khz, bus_bits;
};

static struct {
    pthread_mutex_t lock;
    atomic_bool known[DEVICE_LIMIT];
    struct device by_ordinal[DEVICE_LIMIT];
} devices = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int attribute(CUdevice device, CUdevice_attribute which)
{
    int value;

    return driver.cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? value : 0;
}

static void format_uuid(char *text, const CUuuid *uuid, bool is_mig)
{
    text = stpcpy(text, is_mig ? "MIG" : "GPU");
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);

        text += sprintf(text, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
}

static void describe(void *argument)
{
    struct description *about = argument;
    CUdevice device;
    CUuuid uuid;

    if (driver.cuDeviceGet(&device, about->device.ordinal) != CUDA_SUCCESS)
        return;
    driver.cuDeviceGetName(about->name, sizeof about->name - 1, device);
    if (driver.cuDeviceGetUuid(&uuid, device) == CUDA_SUCCESS)
        format_uuid(about->device.uuid, &uuid, strstr(about->name, " MIG "));
    about->device.arch = 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    about->device.sm_count = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    about->device.l2_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    about->device.is_integrated = attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    about->clock_khz = attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    /* Integrated GPUs may state their memory clock in transfers, which would double the peak. */
    if (about->device.is_integrated)
        return;
    about->memory_khz = attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    about->bus_bits = attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
}

static struct description ask_driver(int ordinal)
{
    struct description answer = {.device.ordinal = ordinal};
    struct description *about = malloc(sizeof *about);
    struct worker_job job = {NULL, describe, free, about};

    if (!about)
        return answer;
    *about = answer;
    if (worker_run(&job, deadline_for_setup()) == WORKER_ABANDONED)
        return answer; /* NOLINT(clang-analyzer-unix.Malloc): the worker frees it */
    answer = *about;
    free(about);
    return answer;
}

static uint32_t record(const struct description *about)
{
    struct arch_name arch = arch_name((struct arch){about->device.arch});
    /* Two transfers a clock. */
    int64_t peak = 2 * (int64_t)about->memory_khz * 1000 * about->bus_bits / 8;

    return recorder_add_device(&(struct device_record){
        .ordinal = about->device.ordinal,
        .name = *about->name ? about->name : NULL,
        .uuid = *about->device.uuid ? about->device.uuid : NULL,
        .arch = about->device.arch ? arch.text : NULL,
        .sm_count = about->device.sm_count ? about->device.sm_count : -1,
        .l2_bytes = about->device.l2_bytes ? about->device.l2_bytes : -1,
        .peak_bytes_per_second = peak ? peak : -1,
        .clock_hz = about->clock_khz * 1000LL,
    });
}

const struct device *devices_get(uint32_t ordinal)
{
    ordinal = MIN(ordinal, DEVICE_LIMIT - 1);
    if (devices.known[ordinal])
        return &devices.by_ordinal[ordinal];

    struct description about = ask_driver((int)ordinal);

    pthread_mutex_lock(&devices.lock);
    if (!devices.known[ordinal]) {
        about.device.id = record(&about);
        devices.by_ordinal[ordinal] = about.device;
        devices.known[ordinal] = true;
    }
    pthread_mutex_unlock(&devices.lock);
    return &devices.by_ordinal[ordinal];
}
