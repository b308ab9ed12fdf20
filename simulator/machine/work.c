/* A launch's instructions by pipe: each basic block's work, times how often warps ran it. */
#include <math.h>

#include "simulator/machine/machine.h"

void work_settle(struct worker *worker, struct visits *visits, unsigned stratum)
{
    const struct executable *executable = worker->run->executable;
    double *sums = worker->pipe_work[stratum];

    for (uint32_t i = 0; i < executable->ir.function_count; i++) {
        const struct routine *routine = &executable->routines[i];

        for (size_t k = 0; k < routine->function->blocks.count; k++) {
            const struct ir_work *work = &routine->function->blocks.items[k].work;
            struct visits *seen = &visits[routine->basic_blocks[k].number];
            double warps = (double)seen->warps;
            double lanes = warps * WARP_LANES - (double)seen->idle_lanes;

            for (unsigned kind = 0; seen->warps && kind < SIM_WORK_COUNT; kind++)
                sums[kind] += (double)work->of[kind] * (kind >= SIM_FLOPS ? lanes : warps);
            *seen = (struct visits){0};
        }
    }
}

void work_total(const struct run *run, double work[SIM_WORK_COUNT])
{
    uint64_t finished[SAMPLE_STRATA] = {0}, weights[SAMPLE_STRATA];

    for (unsigned i = 0; i < run->worker_count; i++)
        for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++)
            finished[stratum] += run->meters[i].finished[stratum];
    bool is_scaled = run->sample.blocks && !run->result->has_queue && !run->result->was_cut_short;

    if (is_scaled)
        sample_weigh(&run->sample, finished, weights);
    for (unsigned stratum = 0; stratum < SAMPLE_STRATA; stratum++) {
        if (!finished[stratum])
            continue;

        double scale = is_scaled ? (double)weights[stratum] / (double)finished[stratum] : 1;

        for (unsigned i = 0; i < run->worker_count; i++)
            for (unsigned kind = 0; kind < SIM_WORK_COUNT; kind++)
                work[kind] += scale * run->workers[i].pipe_work[stratum][kind];
    }
    for (unsigned kind = 0; kind < SIM_WORK_COUNT; kind++)
        work[kind] = round(work[kind]);
}
