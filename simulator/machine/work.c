/* A launch's instructions by pipe: each basic block's work, times how often warps ran it. */
#include <math.h>

#include "simulator/machine/machine.h"

static void settle(struct worker *worker, struct visits *visits, double sums[SIM_WORK_COUNT])
{
    const struct executable *executable = worker->run->executable;

    for (uint32_t i = 0; i < executable->ir.function_count; i++) {
        const struct routine *routine = &executable->routines[i];

        for (size_t k = 0; k < routine->function->blocks.count; k++) {
            const struct ir_block *block = &routine->function->blocks.items[k];
            bool counts = !worker->run->launch->ignores_data || !ir_follows_data(block->variation);
            struct visits *seen = &visits[routine->basic_blocks[k].number];
            double warps = (double)seen->warps;
            double lanes = warps * WARP_LANES - (double)seen->idle_lanes;

            for (unsigned kind = 0; seen->warps && counts && kind < SIM_WORK_COUNT; kind++)
                sums[kind] += (double)block->work.of[kind] * (kind >= SIM_FLOPS ? lanes : warps);
            worker->has_visited[seen - visits] |= seen->warps > 0;
            *seen = (struct visits){0};
        }
    }
}

void work_settle_block(struct worker *worker, struct block *block)
{
    double work[SIM_WORK_COUNT] = {0};

    settle(worker, block->visits, work);
    meter_note_work(worker->meter, block->metered, work);
    for (unsigned kind = 0; kind < SIM_WORK_COUNT; kind++)
        worker->pipe_work[block->metered->stratum][kind] += work[kind];
}

void work_settle_worker(struct worker *worker)
{
    settle(worker, worker->visits, worker->pipe_work[0]);
}

bool work_has_visited(const struct run *run, const struct basic_block *basic_block)
{
    for (unsigned i = 0; i < run->worker_count; i++)
        if (run->workers[i].has_visited && run->workers[i].has_visited[basic_block->number])
            return true;
    return false;
}

void work_total(const struct run *run, struct sim_work_total work[SIM_WORK_COUNT])
{
    uint64_t finished[SAMPLE_STRATA] = {0}, weights[SAMPLE_STRATA];

    for (unsigned i = 0; i < run->worker_count; i++)
        for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++)
            finished[stratum] += run->meters[i].finished[stratum];
    bool is_scaled =
        run->sample.blocks && !run->result->has_work_queue && !run->result->was_cut_short;

    if (is_scaled)
        sample_weigh(&run->sample, finished, weights);
    for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++) {
        if (!finished[stratum])
            continue;

        double scale = is_scaled ? (double)weights[stratum] / (double)finished[stratum] : 1;

        for (unsigned i = 0; i < run->worker_count; i++)
            for (unsigned kind = 0; kind < SIM_WORK_COUNT; kind++)
                work[kind].amount.value += scale * run->workers[i].pipe_work[stratum][kind];
    }
    for (unsigned kind = 0; kind < SIM_WORK_COUNT; kind++)
        work[kind].amount.value = round(work[kind].amount.value);
}
