#include "analysis/profile/floor.h"

#include <math.h>
#include <string.h>

#include "analysis/binary/arch.h"
#include "analysis/profile/rates.h"
#include "base/clock.h"
#include "base/macros.h"
#include "schemas/tables/gpu.h"

#define WARP_LANES 32
#define SECTOR_BYTES 32
#define SCHEDULERS 4 /* of a multiprocessor. Each has a share of the pipes, and its own warps. */

/* A device, with what the table of GPUs adds to what it says of itself. */
struct machine {
    const char *name;
    const struct gpu_rates *rates; /* NULL where too little is known of it */
    double multiprocessors, l2_slices;
    double clock_hz, dram_bytes_per_second;
    bool halves_fp32_sums;
};

static struct machine describe_machine(const struct device_record *device)
{
    static const struct gpu unlisted;
    const char *name = device->name ? device->name : "";
    struct arch arch = {0};

    if (!device->arch || !arch_parse(device->arch, &arch))
        return (struct machine){0};

    const struct gpu *listed = gpu_of_device(name, arch.number) ?: &unlisted;
    struct machine machine = {
        .name = listed->name ?: name,
        .multiprocessors = device->sm_count,
        .l2_slices = listed->l2_slices,
        .clock_hz = device->clock_hz > 0 ? (double)device->clock_hz : listed->boost_mhz * 1e6,
        .dram_bytes_per_second = device->peak_bytes_per_second > 0
                                     ? (double)device->peak_bytes_per_second
                                     : gpu_dram_bytes_per_second(listed),
        .halves_fp32_sums = strstr(listed->name ?: name, "GeForce"),
    };

    if (machine.multiprocessors > 0 && machine.clock_hz > 0)
        machine.rates = gpu_rates_of_arch(arch.number);
    return machine;
}

struct roofs roofs_of(const struct device_record *device)
{
    struct machine machine = describe_machine(device);
    double flops_per_fma = 2 * machine.multiprocessors * machine.clock_hz;

    if (!machine.rates)
        return (struct roofs){0};
    return (struct roofs){machine.dram_bytes_per_second, machine.rates->fp32_lanes * flops_per_fma,
                          machine.rates->fp64_lanes * flops_per_fma,
                          machine.rates->tensor_fp16_fmas * flops_per_fma};
}

/* ---- Each resource's least time. Work that was not counted, or has no known rate, takes none. */

static double work(const struct figures *figures, enum metric metric)
{
    return figure_known(figures->of[metric]) ? figures->of[metric].value : 0;
}

static double time_for(double amount, double rate)
{
    return rate > 0 ? amount / rate : 0;
}

/* Where a sample gives only a range of bytes, a floor must take its lower end. */
static void add_dram(struct floor *floor, const struct machine *machine,
                     const struct figures *figures)
{
    struct figure bytes = dram_bytes(figures);
    double bytes_per_ns = machine->dram_bytes_per_second / SECOND_NS;
    bool is_range = cause_leaves_only_range(bytes.cause) && figure_has_range(bytes);

    if (figures->of[METRIC_DRAM_BYTES_PER_SECOND].cause == CAUSE_SERVED_BY_CACHE)
        return;
    floor->ns[RESOURCE_DRAM] = time_for(is_range ? bytes.low : bytes.value, bytes_per_ns);
    floor->most_ns = time_for(is_range ? bytes.high : bytes.value, bytes_per_ns);
}

/* A slice takes one written sector a clock, so atomics on a few addresses queue at a few slices. */
static double l2_write_clocks(const struct machine *machine, const struct figures *figures)
{
    double written_slices = work(figures, METRIC_FOOTPRINT_WRITE_BYTES) / SECTOR_BYTES;

    if (machine->l2_slices > 0)
        written_slices = fmin(written_slices, machine->l2_slices);
    return time_for(work(figures, METRIC_L2_WRITE_SECTORS), written_slices);
}

/* `sharers` is the launch's work over the busiest multiprocessor's. */
static double l2_clocks(const struct machine *machine, const struct figures *figures,
                        double sharers)
{
    const struct gpu_rates *rates = machine->rates;
    /* At best, L1 keeps for later blocks all that earlier ones fetched. */
    double read_bytes = fmin(work(figures, METRIC_L2_READ_SECTORS) * SECTOR_BYTES,
                             work(figures, METRIC_FOOTPRINT_READ_BYTES) * sharers);

    return fmax(fmax(time_for(read_bytes, rates->bytes_from_l2 * sharers),
                     time_for(read_bytes, rates->l2_slice_read_bytes * machine->l2_slices)),
                l2_write_clocks(machine, figures));
}

static double pipe_clocks(const struct figures *figures, enum metric instructions, double lanes)
{
    return time_for(work(figures, instructions) * WARP_LANES, lanes);
}

/* If one multiprocessor ran the whole launch, with `schedulers` of its four. */
static void multiprocessor_clocks(const struct machine *machine, const struct figures *figures,
                                  double schedulers, double clocks[RESOURCE_COUNT])
{
    const struct gpu_rates *rates = machine->rates;
    double share = schedulers / SCHEDULERS;
    double tensor_fmas = work(figures, METRIC_TENSOR_FMAS) +
                         (machine->halves_fp32_sums ? work(figures, METRIC_TENSOR_FP32_FMAS) : 0);

    clocks[RESOURCE_L1] = time_for(work(figures, METRIC_L1_WAVEFRONTS), rates->l1_wavefronts);
    clocks[RESOURCE_LOAD_STORE] =
        time_for(work(figures, METRIC_LOAD_STORE_INSTRUCTIONS), rates->load_store_instructions);
    clocks[RESOURCE_FP32] =
        pipe_clocks(figures, METRIC_FP32_INSTRUCTIONS, rates->fp32_lanes * share);
    /* Where there are only two such lanes, the schedulers share them. */
    clocks[RESOURCE_FP64] = pipe_clocks(figures, METRIC_FP64_INSTRUCTIONS, rates->fp64_lanes);
    clocks[RESOURCE_INTEGER] =
        fmax(pipe_clocks(figures, METRIC_INTEGER_MULTIPLY_INSTRUCTIONS,
                         rates->integer_multiply_lanes * share),
             pipe_clocks(figures, METRIC_LOGIC_INSTRUCTIONS, rates->logic_lanes * share));
    clocks[RESOURCE_SPECIAL] =
        pipe_clocks(figures, METRIC_SPECIAL_INSTRUCTIONS, rates->special_lanes * share);
    clocks[RESOURCE_TENSOR] = time_for(tensor_fmas, rates->tensor_fp16_fmas * share);
    clocks[RESOURCE_ISSUE] =
        time_for(work(figures, METRIC_WARP_INSTRUCTIONS), rates->warp_instructions * share);
}

static struct floor find_floor(const struct machine *machine, const struct figures *figures,
                               const struct launches *launches)
{
    const uint32_t *block = launches->block;
    double blocks = launches_blocks(launches);
    double most_blocks = ceil(blocks / machine->multiprocessors), sharers = blocks / most_blocks;
    double most_warps = most_blocks * ceil((double)block[0] * block[1] * block[2] / WARP_LANES);
    double clocks[RESOURCE_COUNT] = {0}, clock_ns = SECOND_NS / machine->clock_hz;
    struct floor floor = {
        .gpu = machine->name,
        .l1_is_mostly_shared =
            2 * work(figures, METRIC_SHARED_WAVEFRONTS) > work(figures, METRIC_L1_WAVEFRONTS),
        .busy_share = sharers / machine->multiprocessors,
    };
    enum resource ranked[RESOURCE_COUNT];

    multiprocessor_clocks(machine, figures, fmin(most_warps, SCHEDULERS), clocks);
    /* Many of PTX's instructions never become one of the machine's. */
    if (launches->simulation.executed == EXECUTED_PTX)
        clocks[RESOURCE_ISSUE] = 0;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        floor.ns[resource] = clocks[resource] / sharers * clock_ns;
    floor.ns[RESOURCE_L2] = l2_clocks(machine, figures, sharers) * clock_ns;
    add_dram(&floor, machine, figures);
    floor.gpu_wide_ns = fmax(floor.ns[RESOURCE_DRAM], l2_write_clocks(machine, figures) * clock_ns);
    floor_rank(&floor, ranked);
    floor.busiest = ranked[0];
    floor.runner_up = ranked[1];
    floor.most_ns = figures->of[METRIC_L1_WAVEFRONTS].bound == BOUND_AT_LEAST
                        ? INFINITY
                        : fmax(floor.most_ns, floor_ns(&floor));
    return floor;
}

static enum cause why_floor_may_be_higher(const struct figures *figures)
{
    static const enum metric inputs[] = {METRIC_L1_WAVEFRONTS, METRIC_WARP_INSTRUCTIONS,
                                         METRIC_DRAM_READ_BYTES, METRIC_DRAM_WRITE_BYTES};

    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        struct figure input = figures->of[inputs[i]];

        if (input.bound == BOUND_AT_LEAST || cause_may_hide_work(input.cause))
            return input.cause;
    }
    return CAUSE_NONE;
}

void floor_derive(struct figures *figures, struct launches *launches)
{
    struct figure *of = figures->of, duration = of[METRIC_DURATION_NS];

    if (!figure_known(of[METRIC_WARP_INSTRUCTIONS]) || launches_blocks(launches) == 0)
        return;

    struct machine machine = describe_machine(launches->device);

    if (!machine.rates) {
        of[METRIC_FLOOR_NS] = figure_missing(CAUSE_RATES_UNKNOWN);
        return;
    }
    launches->floor = find_floor(&machine, figures, launches);
    of[METRIC_FLOOR_NS] =
        figure_bounded(floor_ns(&launches->floor), SOURCE_SIMULATED, BOUND_AT_LEAST);
    of[METRIC_FLOOR_NS].cause = why_floor_may_be_higher(figures);
    if (figure_known(duration) && duration.value > 0)
        of[METRIC_FLOOR_PERCENT_OF_DURATION] = figure_bounded(
            100 * of[METRIC_FLOOR_NS].value / duration.value, SOURCE_SIMULATED, BOUND_ESTIMATE);
}

/* Of equals, the earlier comes first: a pipe says more than the issue slots that feed it. */
size_t floor_rank(const struct floor *floor, enum resource ranked[RESOURCE_COUNT])
{
    size_t timed = 0;

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        size_t place = resource;

        for (; place > 0 && floor->ns[ranked[place - 1]] < floor->ns[resource]; place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = resource;
        if (floor->ns[resource] > 0)
            timed++;
    }
    return timed;
}

const char *floor_resource_name(const struct floor *floor, enum resource resource)
{
    static const char *const names[RESOURCE_COUNT] = {
        [RESOURCE_DRAM] = "DRAM",       [RESOURCE_L2] = "L2",
        [RESOURCE_L1] = "L1",           [RESOURCE_LOAD_STORE] = "load/store",
        [RESOURCE_FP32] = "FP32",       [RESOURCE_FP64] = "FP64",
        [RESOURCE_INTEGER] = "integer", [RESOURCE_SPECIAL] = "special",
        [RESOURCE_TENSOR] = "tensor",   [RESOURCE_ISSUE] = "issue",
    };

    return resource == RESOURCE_L1 && floor->l1_is_mostly_shared ? "shared" : names[resource];
}
