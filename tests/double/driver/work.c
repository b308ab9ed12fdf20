/* Turns the simulator's work into what a GPU would have reported: counts, and times on a clock. */
#include "base/clock.h"
#include "injection/bridge/module.h"
#include "tests/double/driver/parts.h"

enum { LEAST_NS = 2000, BYTES_PER_NS = 2000, INSTRUCTIONS_PER_NS = 1000 };

/* A device does one thing at a time. The driver's lock guards its clock. */
static uint64_t occupy(unsigned device, uint64_t duration_ns)
{
    static uint64_t idle_from_ns[DRIVER_MAX_DEVICES];
    uint64_t now_ns = clock_wall_ns();
    uint64_t start_ns = MAX(now_ns, idle_from_ns[device]);

    idle_from_ns[device] = start_ns + duration_ns;
    return start_ns;
}

static struct access_totals totals_of(const struct sim_result *result, enum sim_traffic traffic)
{
    const struct sim_counts *counts = &result->totals[traffic];

    return (struct access_totals){counts->requests, counts->sectors, counts->wavefronts,
                                  counts->conflicts};
}

static struct kernel_counts counts_of(const struct sim_result *result)
{
    if (!result || result->outcome != SIM_FINISHED)
        return (struct kernel_counts){.duration_ns = LEAST_NS};

    uint64_t bytes = result->dram.footprint_read.bytes + result->dram.footprint_written.bytes;
    uint64_t instructions =
        (double)result->warp_instructions * result->blocks / MAX(result->blocks_run, 1);

    return (struct kernel_counts){
        .duration_ns = LEAST_NS + MAX(bytes / BYTES_PER_NS, instructions / INSTRUCTIONS_PER_NS),
        .instructions = instructions,
        .dram_read_bytes = result->dram.footprint_read.bytes,
        .dram_write_bytes = result->dram.footprint_written.bytes,
        .local_load = totals_of(result, SIM_LOCAL_LOAD),
        .local_store = totals_of(result, SIM_LOCAL_STORE),
        .shared_load = totals_of(result, SIM_SHARED_LOAD),
        .shared_store = totals_of(result, SIM_SHARED_STORE),
        .global_load = totals_of(result, SIM_GLOBAL_LOAD),
        .global_store = totals_of(result, SIM_GLOBAL_STORE),
    };
}

/* A GPU runs any kernel, so one that the simulator cannot run is left out and does not fail. */
bool work_kernel_begins(const struct driver_launch *launch)
{
    struct simulated_kernel *kernel = launch->kernel;

    return !behaviours.skip_kernels && simulated_kernel_prepare(kernel, NULL) == CAUSE_NONE &&
           (kernel->executed == EXECUTED_PTX || !kernel->obstacle);
}

void work_kernel_ended(const struct driver_launch *launch, const struct sim_result *result,
                       enum cause failure)
{
    struct kernel_run run = {
        .launch = launch,
        .name = launch->kernel->name,
        .registers = launch->kernel->resources.registers,
        .static_shared_bytes = launch->kernel->resources.shared_bytes,
        .counts = counts_of(result),
    };

    (void)failure;
    if (behaviours.kernel_ns)
        run.counts.duration_ns = behaviours.kernel_ns;
    run.start_ns = occupy(launch->place.device, run.counts.duration_ns);
    if (listener)
        listener->kernel_ran(&run);
}

void work_transferred(const struct driver_transfer *transfer)
{
    uint64_t duration_ns = LEAST_NS + transfer->bytes / BYTES_PER_NS;
    uint64_t start_ns = occupy(transfer->place.device, duration_ns);

    if (listener)
        listener->transferred(transfer, start_ns, start_ns + duration_ns);
}

CUpti_ModuleResourceData work_module(unsigned id, const struct simulated_module *module)
{
    return (CUpti_ModuleResourceData){id, module->cubin_bytes.size,
                                      (const char *)module->cubin_bytes.data};
}
