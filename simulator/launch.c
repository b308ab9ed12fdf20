/* Checks a launch, shares it among threads, and gathers what they counted. */
#include <errno.h>
#include <fenv.h>

#include "base/thread.h"
#include "simulator/machine/machine.h"
#include "simulator/memory/memory.h"
#include "simulator/module.h"
#include "simulator/results.h"

#define MAX_GRID_X INT32_MAX
#define MAX_GRID_Y_Z 65535
#define MAX_SHARED_BYTES (1 * MIB)
#define BOUNDLESS_L2_BYTES (1024 * GIB)
#define MAX_THREADS 256
#define MAX_CLAIM_BLOCKS 64
/* Starting a thread takes about as long as this many warp instructions. */
#define INSTRUCTIONS_WORTH_A_THREAD 20000
/* A GPU allocates shared memory in units, and lets a kernel stray into the rest of its last. */
#define SHARED_ALLOCATION_UNIT 256
#define WIDEST_SHARED_LOAD_BYTES 16

static bool check_shape(const struct sim_kernel_info *info, const struct sim_launch *launch,
                        struct error *err)
{
    const uint32_t *grid = launch->grid, *block = launch->block;
    uint32_t limit =
        info->max_threads ? MIN(info->max_threads, MAX_BLOCK_THREADS) : MAX_BLOCK_THREADS;

    if (!grid[0] || !grid[1] || !grid[2] || grid[0] > MAX_GRID_X || grid[1] > MAX_GRID_Y_Z ||
        grid[2] > MAX_GRID_Y_Z)
        return error_set(err, "a grid cannot be %u x %u x %u", grid[0], grid[1], grid[2]);
    if (!block[0] || !block[1] || !block[2] || (double)block[0] * block[1] * block[2] > limit)
        return error_set(err, "its block is %u x %u x %u, and must have 1 to %u threads", block[0],
                         block[1], block[2], limit);
    if (info->required_block[0] &&
        memcmp(block, info->required_block, sizeof info->required_block) != 0)
        return error_set(err, "its block must be %u x %u x %u", info->required_block[0],
                         info->required_block[1], info->required_block[2]);
    if ((uint64_t)info->shared_bytes + launch->dynamic_shared_bytes > MAX_SHARED_BYTES)
        return error_set(err, "it asks for more shared memory than any GPU has");
    if (info->local_bytes > MAX_LOCAL_BYTES)
        return error_set(err, "it asks for more local memory than any GPU has");
    if (info->parameter_bytes && !launch->parameters)
        return error_set(err, "its arguments are missing");
    return launch->vectors < SIM_VECTORS_COUNT || error_set(err, "unknown vector instructions");
}

static bool divide_into_clusters(struct run *run, const struct sim_kernel *kernel,
                                 struct error *err)
{
    const uint32_t *grid = run->launch->grid;
    const uint32_t *size = run->launch->cluster[0] ? run->launch->cluster : kernel->cluster;

    run->has_clusters = size[0] != 0;
    run->cluster_blocks = 1;
    for (unsigned axis = 0; axis < 3; axis++) {
        run->cluster[axis] = MAX(size[axis], 1);
        run->grid[axis] = grid[axis] / run->cluster[axis];
        if (grid[axis] % run->cluster[axis] ||
            run->cluster[axis] > MAX_CLUSTER_BLOCKS / run->cluster_blocks)
            return error_set(err, "its clusters cannot be %u x %u x %u", size[0], size[1], size[2]);
        run->cluster_blocks *= run->cluster[axis];
    }
    return true;
}

static bool refuse(const struct sim_kernel *kernel, struct sim_result *result,
                   enum sim_outcome outcome)
{
    result->outcome = outcome;
    return error_wrap(&result->message, "kernel %.400s", kernel->info.name);
}

static bool is_brief(const struct run *run)
{
    const struct executable *executable = run->executable;

    return executable->ir.function_count == 1 && !executable->has_loops &&
           run->block_count < INSTRUCTIONS_WORTH_A_THREAD &&
           run->block_count * run->block_warps * executable->instruction_count <
               INSTRUCTIONS_WORTH_A_THREAD;
}

/* Blocks that can see each other's progress run on one thread, so that counts repeat. */
static unsigned choose_thread_count(const struct run *run)
{
    const struct sim_launch *launch = run->launch;

    if (run->block_count == 1 || run->executable->order_matters || launch->instruction_budget ||
        memory_source(launch->memory) || (!launch->threads && is_brief(run)))
        return 1;

    unsigned threads = launch->threads ? launch->threads : thread_core_count();

    return MIN(MIN(threads, MAX_THREADS), run->block_count);
}

static bool number_threads(struct run *run)
{
    const uint32_t *shape = run->launch->block;
    uint32_t count = run->block_warps * WARP_LANES, x = 0, y = 0, z = 0;
    uint32_t *indices = malloc(3 * sizeof *indices * count);

    if (!indices)
        return false;
    for (unsigned dimension = 0; dimension < 3; dimension++)
        run->thread_indices[dimension] = indices + dimension * count;
    for (uint32_t thread = 0; thread < count; thread++) {
        run->thread_indices[0][thread] = x;
        run->thread_indices[1][thread] = y;
        run->thread_indices[2][thread] = z;
        x = x + 1 < shape[0] ? x + 1 : 0;
        y = x ? y : y + 1 < shape[1] ? y + 1 : 0;
        z += !x && !y;
    }
    return true;
}

static bool open_traffic(struct run *run)
{
    const struct sim_launch *launch = run->launch;
    const struct executable *executable = run->executable;
    uint64_t resident_blocks =
        (uint64_t)MAX(launch->multiprocessors, 1) * MAX(launch->blocks_per_multiprocessor, 1);

    run->traffic = (struct traffic){
        .grid = {run->grid[0], run->grid[1], run->grid[2]},
        .block_warps = run->block_warps * run->cluster_blocks,
        .resident_blocks = MAX(resident_blocks / run->cluster_blocks, 1),
        .l2_bytes = launch->l2_bytes ?: BOUNDLESS_L2_BYTES,
        .rules = calloc(executable->sites.count + 1, sizeof *run->traffic.rules),
        .is_ignored = calloc(executable->sites.count + 1, sizeof(bool)),
        .site_count = executable->sites.count,
        .cost_of = executable->steps.cost_of,
        .sample = run->sample.blocks ? &run->sample : NULL,
        .thread_count = run->worker_count,
        .blocks_communicate = executable->order_matters,
        .has_witnesses = launch->tries_layouts,
        .has_atomic_counter = executable->ir.needs.has_atomic_counter,
        .has_work_queue = executable->ir.needs.has_work_queue,
    };
    if (!run->traffic.rules || !run->traffic.is_ignored)
        return false;
    for (size_t i = 0; i < executable->sites.count; i++) {
        const struct site *site = &executable->sites.items[i];

        run->traffic.rules[i] = site->rule;
        run->traffic.is_ignored[i] = launch->ignores_data && ir_follows_data(site->variation);
    }
    return traffic_open(&run->traffic);
}

static bool has_erratic_site(const struct executable *executable)
{
    array_each (site, &executable->sites)
        if (site->variation.control & IR_VARIES_ERRATICALLY)
            return true;
    return false;
}

static bool plan(struct run *run)
{
    const struct sim_launch *launch = run->launch;
    const struct ir_kernel *kernel = &run->executable->ir;
    /*
     * Every block of a cooperative launch must reach its barriers, if the results are to be used.
     */
    bool must_run_all = launch->cooperative && !launch->addresses_only;

    run->block_threads = launch->block[0] * launch->block[1] * launch->block[2];
    run->block_warps = DIVIDE_UP(run->block_threads, WARP_LANES);
    run->shared_bytes = launch->dynamic_shared_bytes
                            ? kernel->dynamic_shared_start + launch->dynamic_shared_bytes
                            : kernel->static_shared_end;
    /* ptxas may widen a load past the end of an array. */
    if (kernel->is_machine_code)
        run->shared_bytes = ROUND_UP(run->shared_bytes, WIDEST_SHARED_LOAD_BYTES);
    if (launch->addresses_only)
        run->shared_bytes = ROUND_UP(run->shared_bytes, SHARED_ALLOCATION_UNIT);
    run->block_count = grid_blocks(run->grid);
    if (launch->sample_blocks && !must_run_all &&
        (launch->sample_blocks < run->result->blocks || launch->instruction_budget)) {
        if (!sample_choose(
                &run->sample, run->grid,
                DIVIDE_UP(MAX(launch->sample_blocks, launch->uneven_blocks), run->cluster_blocks)))
            return false;
        run->may_hide_work = has_erratic_site(run->executable);
        run->block_count = run->sample.count;
    }
    run->worker_count = choose_thread_count(run);
    run->claim_size = MIN(run->block_count / run->worker_count / 64 + 1, MAX_CLAIM_BLOCKS);
    run->workers = calloc(run->worker_count, sizeof *run->workers);
    run->meters = calloc(run->worker_count, sizeof *run->meters);
    return run->workers && run->meters && number_threads(run) && open_traffic(run);
}

/*
 * Where few blocks fitted the budget, scouts show how addresses move across the grid. They leave
 * the other warps out, so they may fail, and then the sample stands as it is.
 */
static void send_scouts(struct run *run)
{
    run->stopped_ordinal = UINT64_MAX;
    run->instruction_budget = run->workers[0].work + run->launch->instruction_budget;
    worker_scout(&run->workers[0]);
}

/* False if the run has paused. A failure of one worker ends it, whatever the others wait for. */
static bool run_workers(struct run *run)
{
    struct sim_result *result = run->result;
    struct worker *paused = NULL;
    bool is_first_turn = run->next_worker == 0;

    run->next_worker = 0;
    run->has_paused_worker = false;
    result->outcome = SIM_FINISHED;
    thread_run_together(run->worker_count, worker_main, run);
    if (is_first_turn)
        run->worker_count = run->next_worker;
    if (result->outcome != SIM_FINISHED)
        return true;
    result->advanced = false;
    result->only_spun = true;
    for (struct worker *worker = run->workers; worker < run->workers + run->worker_count;
         worker++) {
        result->advanced |= worker->advanced_since_pause;
        if (worker->is_paused) {
            result->only_spun &= worker->only_spun;
            paused = worker;
        }
    }
    result->message.message[0] = '\0';
    if (paused) {
        result->outcome = SIM_WAITING;
        worker_describe_wait(paused, &result->message);
    }
    return !paused;
}

static void sum_workers(struct run *run)
{
    struct sim_result *result = run->result;

    result->warp_instructions = result->blocks_run = 0;
    if (result->outcome == SIM_OVER_BUDGET && run->sample.blocks)
        result->was_cut_short = worker_cut_blocks_short(run->workers);
    for (unsigned i = 0; i < run->worker_count; i++)
        result->blocks_run += meter_blocks_finished(&run->meters[i]) * run->cluster_blocks;
    if (result->outcome == SIM_OVER_BUDGET && run->sample.blocks && result->blocks_run)
        result->outcome = SIM_FINISHED;
    if (result->outcome == SIM_FINISHED) {
        if (result->blocks_run < result->blocks && run->instruction_budget &&
            !result->was_cut_short && memory_source(run->launch->memory))
            send_scouts(run);
        result->outcome = SIM_FINISHED;
        result->message.message[0] = '\0';
    }
    for (unsigned i = 0; i < run->worker_count; i++)
        result->warp_instructions += run->workers[i].instructions;
}

static void run_free(struct run *run)
{
    if (!run)
        return;
    for (unsigned i = 0; run->workers && i < run->worker_count; i++)
        worker_free(&run->workers[i]);
    traffic_close(&run->traffic);
    free(run->workers);
    free(run->meters);
    free(run->thread_indices[0]);
    free(run->sample.blocks);
    pthread_mutex_destroy(&run->lock);
    free(run);
}

static bool out_of_memory(const struct sim_kernel_info *kernel, struct sim_result *result)
{
    result->outcome = SIM_OVER_MEMORY;
    return error_set(&result->message, "kernel %.400s: the simulator ran out of memory",
                     kernel->name);
}

/* Frees the run unless it pauses. */
static bool execute(struct run *run)
{
    struct sim_result *result = run->result;
    fenv_t environment;

    /* The program may round differently or trap on exceptions. New threads inherit this. */
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    result->paused = run;
    bool has_ended = run_workers(run);

    sum_workers(run);
    if (has_ended && result->outcome == SIM_FINISHED && !results_gather(run))
        out_of_memory(run->kernel, result);
    fesetenv(&environment);
    if (!has_ended)
        return false;
    result->paused = NULL;
    run_free(run);
    return result->outcome == SIM_FINISHED;
}

static bool run_kernel(struct sim_kernel *kernel, const struct sim_launch *launch,
                       struct sim_result *result)
{
    struct sim_module *module = kernel->module;
    struct run run = {
        .launch = launch,
        .result = result,
        .kernel = &kernel->info,
        .variables = module->variables.items,
        .variable_addresses = module->variable_addresses,
        .variable_count = module->variables.count,
        .module_lock = &module->lock,
        .instruction_budget = launch->instruction_budget + launch->overdraft,
        .stopped_ordinal = UINT64_MAX,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };

    if (!check_shape(&kernel->info, launch, &result->message) ||
        !divide_into_clusters(&run, kernel, &result->message))
        return refuse(kernel, result, SIM_INVALID_LAUNCH);
    result->blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    run.executable = kernel_executable(kernel, launch->vectors, launch->addresses_only,
                                       run.cluster_blocks > 1, &result->message);
    if (!run.executable)
        return refuse(kernel, result, SIM_UNSUPPORTED);

    struct run *kept = malloc(sizeof *kept);

    if (kept)
        *kept = run;
    if (kept && plan(kept))
        return execute(kept);
    run_free(kept);
    return out_of_memory(&kernel->info, result);
}

bool sim_run(struct sim_kernel *kernel, const struct sim_launch *launch, struct sim_result *result)
{
    int saved_errno = errno;

    *result = (struct sim_result){0};

    bool finished = run_kernel(kernel, launch, result);

    errno = saved_errno;
    return finished;
}

bool sim_resume(struct sim_result *result)
{
    int saved_errno = errno;
    bool finished = execute(result->paused);

    errno = saved_errno;
    return finished;
}

void sim_result_free(struct sim_result *result)
{
    run_free(result->paused);
    result->paused = NULL;
    for (size_t i = 0; i < result->site_count; i++)
        free(result->sites[i].replay);
    free(result->sites);
    result->sites = NULL;
    result->site_count = 0;
}
