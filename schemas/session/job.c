#include "schemas/session/job.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"

/* Innermost first: a rank inherits the variables of the launchers around its own. */
static const struct launcher {
    const char *rank, *local_rank, *world_size;
} launchers[] = {
    {"RANK", "LOCAL_RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE"},
    /* PMIx states only the rank; srun, which starts it, states the rest. */
    {"PMIX_RANK", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS"},
};

static int number_in(const char *variable)
{
    uint64_t value;

    return string_to_count(getenv(variable), &value) && value <= INT32_MAX ? (int)value : -1;
}

/* Slurm gives a batch script and an interactive shell the variables of rank 0. */
static bool is_slurm_task(void)
{
    bool batch_script = string_equal(getenv("ENVIRONMENT"), "BATCH") && !getenv("SLURM_STEP_ID");

    return !batch_script && !getenv("SLURM_PTY_PORT");
}

static struct job read_launcher(const struct launcher *launcher)
{
    return (struct job){number_in(launcher->rank), number_in(launcher->local_rank),
                        number_in(launcher->world_size)};
}

static bool attempts_look_alike(void)
{
    const char *run_id = getenv("TORCHELASTIC_RUN_ID");

    /* torchrun's default id is "none", and ranks that are started by hand have no id at all. */
    if (getenv("RANK"))
        return !run_id || string_equal(run_id, "none");
    return !getenv("PMIX_NAMESPACE") && !getenv("OMPI_MCA_ess_base_jobid") &&
           !getenv("PMI_KVSNAME") && !getenv("PMI_JOBID") && !getenv("SLURM_STEP_ID");
}

struct job job_from_environment(void)
{
    static const struct launcher slurm = {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS"};
    static const char *const ids[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};
    struct job job = {.rank = -1};

    for (size_t i = 0; i < COUNT_OF(launchers) && job.rank < 0; i++)
        job = read_launcher(&launchers[i]);
    if (job.rank < 0 && is_slurm_task())
        job = read_launcher(&slurm);
    if (job.rank < 0)
        job = (struct job){-1, -1, -1};
    for (size_t i = 0; i < COUNT_OF(ids) && !job.id; i++)
        job.id = getenv(ids[i]);
    job.attempts_look_alike = job.rank >= 0 && attempts_look_alike();
    return job;
}

uint64_t job_fingerprint(void)
{
    /* Open MPI's ranks inherit the step of its daemon on each node, so its own names come first. */
    static const char *const groups[][4] = {
        {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RESTART_COUNT"},
        {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"},
        {"PMI_KVSNAME", "PMI_JOBID"},
        {"SLURM_STEP_ID", "SLURM_RESTART_COUNT"},
    };
    const char *id = job_from_environment().id;
    struct text identity = {0};

    for (size_t group = 0; group < COUNT_OF(groups) && !identity.length; group++)
        for (size_t i = 0; i < COUNT_OF(groups[group]) && groups[group][i]; i++)
            if (getenv(groups[group][i]))
                text_printf(&identity, "%s\n", getenv(groups[group][i]));
    text_add(&identity, id ? id : "");
    uint64_t fingerprint = hash_bytes(text_string(&identity), identity.length);

    text_free(&identity);
    return fingerprint;
}
