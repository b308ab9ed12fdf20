#include "injection/bridge/occupancy.h"

#include "schemas/tables/gpu.h"

struct occupancy simulated_kernel_occupancy(const struct simulated_kernel *kernel, unsigned device,
                                            unsigned block_threads, size_t dynamic_shared_bytes)
{
    const struct kernel_resources *resources = &kernel->resources;
    struct occupancy_request request = {block_threads, resources->registers ?: ASSUMED_REGISTERS,
                                        resources->shared_bytes + dynamic_shared_bytes,
                                        resources->barriers};

    return occupancy_at(arch_limits(device) ?: arch_limits(gpu_of_arch(device)->arch), request);
}
