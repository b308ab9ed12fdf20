#include "tests/fuzz/launch.h"

#define MEMORY_ADDRESS 0x100000000ULL
#define MEMORY_BYTES 4096
#define MAX_PARAMETERS 64
#define MAX_KERNELS 4

static void run(struct sim_kernel *kernel, bool addresses_only)
{
    uint64_t parameters[MAX_PARAMETERS];
    uint8_t bytes[MEMORY_BYTES] = {0};
    struct sim_result result;

    if (sim_kernel_info(kernel)->parameter_bytes > sizeof parameters)
        return;

    struct sim_launch launch = {
        .grid = {2, 1, 1},
        .block = {40, 1, 1},
        .dynamic_shared_bytes = 1024,
        .parameters = parameters,
        .memory = sim_memory_create(),
        .addresses_only = addresses_only,
        .instruction_budget = 1000,
    };

    for (size_t i = 0; i < MAX_PARAMETERS; i++)
        parameters[i] = MEMORY_ADDRESS;
    if (launch.memory && sim_memory_map(launch.memory, MEMORY_ADDRESS, bytes, sizeof bytes)) {
        sim_run(kernel, &launch, &result);
        sim_result_free(&result);
    }
    sim_memory_free(launch.memory);
}

void fuzz_launch(struct sim_module *module)
{
    for (size_t i = 0; i < sim_module_variable_count(module); i++)
        sim_module_place_variable(module, i, MEMORY_ADDRESS);
    for (size_t i = 0; i < MIN(sim_module_kernel_count(module), MAX_KERNELS); i++) {
        run(sim_module_kernel(module, i), false);
        run(sim_module_kernel(module, i), true);
    }
}
