#include "injection/shadow/device_memory.h"

#include <sched.h>

#include "injection/gpu/driver.h"
#include "injection/gpu/worker.h"

static bool locate_allocation(uint64_t address, CUdeviceptr *base, size_t *bytes)
{
    if (driver.cuMemGetAddressRange(base, bytes, address) == CUDA_SUCCESS)
        return true;
    /* Mapped host memory has no address range of that kind. */
    return driver.cuPointerGetAttribute(base, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) ==
               CUDA_SUCCESS &&
           driver.cuPointerGetAttribute(bytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address) ==
               CUDA_SUCCESS;
}

static bool locate(void *context, uint64_t address, uint64_t *base, uint64_t *bytes)
{
    struct device_memory *source = context;
    CUdeviceptr start;
    size_t size;

    array_each (variable, &source->variables) {
        if (address - variable->address < variable->bytes) {
            *base = variable->address;
            *bytes = variable->bytes;
            return true;
        }
    }
    if (worker_is_abandoned() || !locate_allocation(address, &start, &size))
        return false;
    *base = start;
    *bytes = size;
    return address - start < size;
}

static bool read_bytes(void *context, uint64_t address, void *into, size_t bytes)
{
    struct device_memory *source = context;
    CUstream stream = worker_is_abandoned() ? NULL : worker_stream();

    source->read_bytes += bytes;
    source->failure =
        stream ? driver.cuMemcpyDtoHAsync(into, address, bytes, stream) : CUDA_ERROR_NOT_READY;
    if (source->failure != CUDA_SUCCESS)
        return false;
    /* A copy into pageable memory has ended by now in practice, but CUDA does not promise it. */
    while (!worker_is_abandoned() &&
           (source->failure = driver.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY)
        sched_yield();
    return source->failure == CUDA_SUCCESS && !worker_is_abandoned();
}

static CUresult find_variable(const struct loaded_image *loaded,
                              const struct sim_variable *variable, CUdeviceptr *address,
                              size_t *bytes)
{
    if (loaded->module)
        return driver.cuModuleGetGlobal(address, bytes, loaded->module, variable->name);
    if (variable->managed && driver.cuLibraryGetManaged &&
        driver.cuLibraryGetManaged(address, bytes, loaded->library, variable->name) == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    return driver.cuLibraryGetGlobal
               ? driver.cuLibraryGetGlobal(address, bytes, loaded->library, variable->name)
               : CUDA_ERROR_NOT_SUPPORTED;
}

/* One that the driver does not know, such as a string literal, matters only if it is reached. */
static bool place_variables(struct device_memory *source, const struct loaded_image *loaded,
                            struct sim_module *module)
{
    for (size_t i = 0; i < sim_module_variable_count(module) && !worker_is_abandoned(); i++) {
        CUdeviceptr address;
        size_t bytes;

        if (find_variable(loaded, sim_module_variable(module, i), &address, &bytes) != CUDA_SUCCESS)
            continue;
        if (!array_push(&source->variables, (struct variable_place){address, bytes}))
            return false;
        sim_module_place_variable(module, i, address);
    }
    return true;
}

struct sim_memory *device_memory_open(struct device_memory *source,
                                      const struct loaded_image *loaded, struct sim_module *module,
                                      uint64_t limit_bytes)
{
    if (!place_variables(source, loaded, module))
        return NULL;
    return sim_memory_create_on_demand(
        &(struct sim_memory_source){locate, read_bytes, source, limit_bytes});
}

void device_memory_close(struct device_memory *source, struct sim_memory *memory)
{
    sim_memory_free(memory);
    array_free(&source->variables);
}
