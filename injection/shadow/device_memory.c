#include "injection/shadow/device_memory.h"

#include <sched.h>

#include "injection/bridge/machine_code.h"
#include "injection/gpu/driver.h"
#include "injection/gpu/worker.h"

/*
 * Bank 3, and each variable that the driver does not know by name, gets an invented address above
 * those of any GPU. The high bits number the variable.
 */
#define INVENTED_START (1ULL << 52)
#define INVENTED_STRIDE (1ULL << 32)

static bool is_invented(uint64_t address)
{
    return address >= INVENTED_START;
}

static uint64_t invented_address(size_t variable)
{
    return INVENTED_START + variable * INVENTED_STRIDE;
}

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

    for (size_t i = 0; i < sim_module_variable_count(source->form); i++) {
        *base = source->addresses[i];
        *bytes = sim_module_variable(source->form, i)->bytes;
        if (*base && address - *base < *bytes)
            return true;
    }
    if (is_invented(address) || worker_is_abandoned() || !locate_allocation(address, &start, &size))
        return false;
    *base = start;
    *bytes = size;
    return address - start < size;
}

static bool copy_from_device(struct device_memory *source, uint64_t address, void *into,
                             size_t bytes)
{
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

/* Replaces the first values in a copy of bank 3 by those that the constants have now. */
static bool update_constants(struct device_memory *source, uint8_t *bank)
{
    const struct sim_machine_code *code = source->description;

    for (size_t i = 0; i < code->variable_count; i++) {
        const struct sim_code_variable *variable = &code->variables[i];

        if (!variable->info.constant || !variable->info.bytes || i == code->bank3)
            continue;
        if (is_invented(source->addresses[i]))
            source->assumed_variable = variable->info.name;
        else if (!copy_from_device(source, source->addresses[i], bank + variable->bank3_offset,
                                   variable->info.bytes))
            return false;
    }
    return true;
}

static bool read_invented(struct device_memory *source, uint64_t address, void *into, size_t bytes)
{
    const struct sim_machine_code *code = source->description;
    size_t index = (address - INVENTED_START) / INVENTED_STRIDE;
    const struct sim_variable *variable = &code->variables[index].info;
    uint8_t *value = malloc(variable->bytes);
    bool ok = value != NULL;

    if (ok)
        machine_code_initial_value(code, index, source->addresses, value);
    if (index == code->bank3)
        ok = ok && update_constants(source, value);
    else if (!machine_code_is_literal(variable->name))
        source->assumed_variable = variable->name;
    if (ok)
        memcpy(into, value + (address - source->addresses[index]), bytes);
    free(value);
    return ok;
}

static bool read_bytes(void *context, uint64_t address, void *into, size_t bytes)
{
    return is_invented(address) ? read_invented(context, address, into, bytes)
                                : copy_from_device(context, address, into, bytes);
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

/* 0 for a variable of PTX that the driver does not know, which matters only if it is reached. */
static uint64_t find_address(const struct device_memory *source, const struct loaded_image *loaded,
                             size_t index)
{
    const struct sim_variable *variable = sim_module_variable(source->form, index);
    bool is_ours = source->description &&
                   (index == source->description->bank3 || machine_code_is_literal(variable->name));
    CUdeviceptr address;
    size_t bytes;

    if (!is_ours && find_variable(loaded, variable, &address, &bytes) == CUDA_SUCCESS)
        return address;
    return source->description && variable->bytes <= INVENTED_STRIDE ? invented_address(index) : 0;
}

static bool is_pinned(void *context, uint64_t base)
{
    const struct device_memory *source = context;
    unsigned type = 0, is_managed = 0;

    if (source->is_integrated || is_invented(base) || worker_is_abandoned())
        return false;
    driver.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, base);
    if (type == CU_MEMORYTYPE_HOST)
        driver.cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, base);
    return type == CU_MEMORYTYPE_HOST && !is_managed;
}

struct sim_memory *device_memory_open(struct device_memory *source,
                                      const struct loaded_image *loaded,
                                      const struct simulated_kernel *kernel, uint64_t limit_bytes)
{
    struct sim_module *form = simulated_kernel_form(kernel);
    size_t count = sim_module_variable_count(form);

    source->form = form;
    source->description = kernel->executed == EXECUTED_PTX ? NULL : kernel->module->machine_code;
    source->addresses = calloc(count + 1, sizeof *source->addresses);
    if (!source->addresses)
        return NULL;
    for (size_t i = 0; i < count && !worker_is_abandoned(); i++) {
        source->addresses[i] = find_address(source, loaded, i);
        if (source->addresses[i])
            sim_module_place_variable(form, i, source->addresses[i]);
    }
    return sim_memory_create_on_demand(
        &(struct sim_memory_source){locate, read_bytes, source, limit_bytes, is_pinned});
}

void device_memory_close(struct device_memory *source, struct sim_memory *memory)
{
    sim_memory_free(memory);
    free(source->addresses);
}
