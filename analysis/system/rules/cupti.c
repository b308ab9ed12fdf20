/* CUPTI itself, hardware that it cannot profile, and others that hold its counters. */
#include "analysis/system/releases.h"
#include "analysis/system/rules/rules.h"
#include "base/file.h"
#include "schemas/session/environment.h"

#define GB10_PCI_ID "0x2e12"

static int cupti_cuda(const struct facts *facts)
{
    return (int)MAX(0, MIN(facts_count(facts, "cupti.cuda"), 1000000));
}

/* The chosen copy if this is wrong with it; where none was chosen, any such copy. */
static const char *copy_with_objection(const struct facts *facts, const char *objection)
{
    const char *path = facts_get(facts, "cupti.path");

    if (path)
        return facts_equal(facts, "cupti.objection", objection) ? path : NULL;
    for (int i = 0; (path = facts_item(facts, "cupti", i, "path")); i++)
        if (string_equal(facts_item(facts, "cupti", i, "objection"), objection))
            return path;
    return NULL;
}

static enum answer sudo_hid_cupti(const struct facts *facts, struct host_finding *finding)
{
    if (facts_count(facts, "cupti.count") != 0 || !facts_get(facts, "env.SUDO_UID") ||
        facts_get(facts, "cupti.asked") || facts_get(facts, "env.LD_LIBRARY_PATH"))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES,
                       "This is running under sudo, without LD_LIBRARY_PATH, and finds no CUPTI.");
}

static enum answer cupti_missing(const struct facts *facts, struct host_finding *finding)
{
    if (facts_count(facts, "cupti.count") != 0)
        return ANSWER_NO;
    if (facts_get(facts, "cupti.asked"))
        return finding_add(finding, ANSWER_YES, "There is none at %s, which --cupti names.",
                           facts_get(facts, "cupti.asked"));
    return finding_add(
        finding, ANSWER_YES,
        "There is no libcupti in a toolkit, a Python environment or a library path.");
}

static void advise_wheel(const struct facts *facts, struct host_finding *finding)
{
    int driver_major = CUDA_MAJOR(release_of_driver_cuda(facts));

    if (driver_major && driver_major < OLDEST_CUPTI_MAJOR) {
        finding->who = WHO_ADMINISTRATOR;
        text_add(&finding->fix,
                 "Upgrade the driver to 525 or later, since warpstat needs CUDA 12.");
        return;
    }
    if (facts_get(facts, "host.scheduler"))
        text_add(&finding->commands, "module avail cuda    # load one, or:\n");
    if (driver_major >= 13 && release_of_gpu(facts) > GPU_VOLTA)
        text_printf(&finding->commands, "pip install 'nvidia-cuda-cupti==%d.*'\n", driver_major);
    else
        text_add(&finding->commands, "pip install --upgrade nvidia-cuda-cupti-cu12\n");
}

/* Within a major release, only the driver's own minor release is sure to work. */
static void advise_older_wheel(const struct facts *facts, struct host_finding *finding)
{
    int driver = release_of_driver_cuda(facts);

    if (CUDA_MAJOR(driver) < OLDEST_CUPTI_MAJOR ||
        CUDA_MAJOR(driver) != CUDA_MAJOR(cupti_cuda(facts))) {
        advise_wheel(facts, finding);
        return;
    }
    text_printf(&finding->commands, "pip install 'nvidia-cuda-cupti%s==%d.%d.*'\n",
                CUDA_MAJOR(driver) == 12 ? "-cu12" : "", CUDA_MAJOR(driver), CUDA_MINOR(driver));
}

static enum answer cupti_too_new(const struct facts *facts, struct host_finding *finding)
{
    const char *path = copy_with_objection(facts, "too new for the driver");
    int driver = release_of_driver_cuda(facts), cupti = cupti_cuda(facts);

    if (path)
        return finding_add(finding, ANSWER_YES,
                           "The driver supports CUDA %d.%d, and %s is from a later major release.",
                           CUDA_MAJOR(driver), CUDA_MINOR(driver), path);
    if (!driver || cupti <= driver)
        return ANSWER_NO;
    return finding_add(
        finding, ANSWER_MAYBE,
        "The driver supports CUDA %d.%d and CUPTI is from %d.%d, which usually works.",
        CUDA_MAJOR(driver), CUDA_MINOR(driver), CUDA_MAJOR(cupti), CUDA_MINOR(cupti));
}

static enum answer cupti_too_old(const struct facts *facts, struct host_finding *finding)
{
    const char *path = copy_with_objection(facts, "too old for warpstat");

    return path ? finding_add(finding, ANSWER_YES, "%s is from before CUDA 12.", path) : ANSWER_NO;
}

static enum answer other_profiler(const struct facts *facts, struct host_finding *finding)
{
    const char *other = fact_or(facts, "env." ENV_DISPLACED_INJECTION,
                                fact_or(facts, "env." ENV_CUDA_INJECTION, ""));

    if (!*other || string_starts(path_name(other), "libwarpstat"))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_MAYBE, ENV_CUDA_INJECTION " names %s.", other);
}

/* cuptiProfilerDeviceSupported gives a verdict on each of several grounds. */
static enum answer refused(const struct facts *facts, struct host_finding *finding, const char *key)
{
    int64_t verdict = facts_count(facts, key);

    if (verdict != SUPPORT_UNSUPPORTED && verdict != SUPPORT_DISABLED)
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES, "CUPTI reports profiling as %s on the ground \"%s\".",
                       verdict == SUPPORT_DISABLED ? "disabled" : "unsupported",
                       strrchr(key, '.') + 1);
}

static enum answer confidential(const struct facts *facts, struct host_finding *finding)
{
    return refused(facts, finding, "probe.support.confidential");
}

static enum answer vgpu(const struct facts *facts, struct host_finding *finding)
{
    return refused(facts, finding, "probe.support.vgpu");
}

static enum answer sli(const struct facts *facts, struct host_finding *finding)
{
    return refused(facts, finding, "probe.support.sli");
}

static enum answer mining_card(const struct facts *facts, struct host_finding *finding)
{
    const char *model = fact_or(facts, "gpu.0.model", "");

    if (strstr(model, "CMP ") && facts_count(facts, "gpu.count") == 1)
        return finding_add(finding, ANSWER_YES, "The GPU is an %s.", model);
    if (refused(facts, finding, "probe.support.cmp"))
        return ANSWER_YES;
    return refused(facts, finding, "probe.support.sku");
}

static enum answer gpu_dropped(const struct facts *facts, struct host_finding *finding)
{
    const char *path = copy_with_objection(facts, "too new for the GPU");

    return path ? finding_add(finding, ANSWER_YES,
                              "The GPU is from before Turing, and %s is release 13 or later.", path)
                : ANSWER_NO;
}

static enum answer gpu_too_old(const struct facts *facts, struct host_finding *finding)
{
    const char *model =
        fact_or(facts, "probe.device.0.name", fact_or(facts, "gpu.0.model", "The GPU"));

    if (release_of_gpu(facts) == GPU_BEFORE_VOLTA)
        return finding_add(finding, ANSWER_YES, "%s is from before Volta.", model);
    return refused(facts, finding, "probe.support.architecture");
}

static void advise_old_gpu(const struct facts *facts, struct host_finding *finding)
{
    if (release_of_gpu(facts) == GPU_VOLTA) {
        finding->who = WHO_USER;
        text_add(&finding->fix, "Use CUPTI 12.");
        advise_wheel(facts, finding);
    } else if (release_of_gpu(facts) == GPU_BEFORE_VOLTA) {
        text_add(&finding->fix, "Use a newer GPU for counters. CUPTI 12 still traces this one.");
    }
}

static enum answer without_counters(const struct facts *facts, struct host_finding *finding)
{
    if (facts_equal(facts, "cupti.counters", "unpaired")) {
        text_add(&finding->fix,
                 "Install the rest of it (conda's cuda-cupti-dev), or a whole copy.");
        return finding_add(finding, ANSWER_MAYBE, "There is no libnvperf_host.so beside %s.",
                           fact_or(facts, "cupti.path", "CUPTI"));
    }
    if (!facts_equal(facts, "cupti.counters", "no"))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES, "%s has no cuptiRangeProfilerEnable.",
                       fact_or(facts, "cupti.path", "CUPTI"));
}

static enum answer mps(const struct facts *facts, struct host_finding *finding)
{
    if (facts_equal(facts, "probe.device.0.mps", "1"))
        return finding_add(finding, ANSWER_YES, "The device reports that MPS is on.");
    if (facts_equal(facts, "probe.device.0.mps", "0"))
        return ANSWER_NO;
    if (facts_get(facts, "rival.mps"))
        return finding_add(finding, ANSWER_MAYBE, "%s is running.", facts_get(facts, "rival.mps"));
    if (facts_get(facts, "env.CUDA_MPS_PIPE_DIRECTORY"))
        return finding_add(finding, ANSWER_MAYBE, "CUDA_MPS_PIPE_DIRECTORY is set.");
    return ANSWER_NO;
}

static enum answer mig(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_equal(facts, "probe.device.0.mig", "1") &&
        !string_starts(fact_or(facts, "env.CUDA_VISIBLE_DEVICES", ""), "MIG-") &&
        !string_starts(fact_or(facts, "env.NVIDIA_VISIBLE_DEVICES", ""), "MIG-"))
        return ANSWER_NO;
    if (facts_equal(facts, "probe.dram", "absent"))
        return finding_add(finding, ANSWER_YES,
                           "The device is a MIG instance without DRAM counters.");
    return finding_add(
        finding, ANSWER_MAYBE,
        "The device is a MIG instance; whether it is shared does not show from here.");
}

static bool is_integrated(const char *model, const char *pci_id)
{
    static const char *const endings[] = {" GB10", " GB20B", " Thor", " Orin"};

    for (size_t i = 0; model && i < COUNT_OF(endings); i++)
        if (string_ends(model, endings[i]))
            return true;
    return string_equal(pci_id, GB10_PCI_ID) || (model && strstr(model, "Tegra"));
}

static bool has_only_integrated_gpus(const struct facts *facts)
{
    int count = 0;

    while (is_integrated(facts_item(facts, "gpu", count, "model"),
                         facts_item(facts, "gpu", count, "pci_id")))
        count++;
    return count > 0 && count == facts_count(facts, "gpu.count");
}

static enum answer dram_not_counted(const struct facts *facts, struct host_finding *finding)
{
    if (facts_equal(facts, "probe.dram", "absent"))
        return finding_add(finding, ANSWER_YES, "CUPTI offers no dram__ metric for this chip.");
    if (facts_equal(facts, "host.platform", "jetson"))
        return finding_add(finding, ANSWER_YES, "A Jetson's GPU is integrated.");
    if (has_only_integrated_gpus(facts) ||
        is_integrated(facts_get(facts, "probe.device.0.name"), NULL))
        return finding_add(
            finding, ANSWER_YES, "%s is integrated.",
            fact_or(facts, "probe.device.0.name", fact_or(facts, "gpu.0.model", "The GPU")));
    return ANSWER_NO;
}

static enum answer counters_busy(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_get(facts, "rival.dcgm"))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_MAYBE,
                       "%s is running, and holds the counters if it watches profiling metrics.",
                       facts_get(facts, "rival.dcgm"));
}

static enum answer shared_storage(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_get(facts, "host.storage"))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_MAYBE, "The working directory is on %s.",
                       facts_get(facts, "host.storage"));
}

const struct host_rule cupti_rules[] = {
    {CAUSE_SUDO, LAYER_CUPTI, LOSS_TRACING, sudo_hid_cupti, .commands = SUDO_COMMAND},
    {CAUSE_CUPTI_MISSING, LAYER_CUPTI, LOSS_TRACING, cupti_missing, advise_wheel},
    {CAUSE_CUPTI_TOO_NEW, LAYER_CUPTI, LOSS_TRACING, cupti_too_new, advise_older_wheel},
    {CAUSE_GPU_TOO_OLD, LAYER_CUPTI, LOSS_TRACING, gpu_dropped, advise_old_gpu},
    {CAUSE_CUPTI_TOO_OLD, LAYER_CUPTI, LOSS_TRACING, cupti_too_old, advise_wheel},
    {CAUSE_OTHER_PROFILER, LAYER_CUPTI, LOSS_TRACING, other_profiler},
    {CAUSE_CUPTI_CRASHED, LAYER_CUPTI, LOSS_TRACING},
    {CAUSE_CUPTI_FAILED, LAYER_CUPTI, LOSS_TRACING},

    {CAUSE_CONFIDENTIAL_COMPUTING, LAYER_HARDWARE, LOSS_TRACING, confidential},
    {CAUSE_VGPU, LAYER_HARDWARE, LOSS_TRACING, vgpu},
    {CAUSE_MINING_CARD, LAYER_HARDWARE, LOSS_TRACING, mining_card},
    {CAUSE_GPU_TOO_OLD, LAYER_HARDWARE, LOSS_COUNTERS, gpu_too_old, advise_old_gpu},
    {CAUSE_CUPTI_WITHOUT_COUNTERS, LAYER_HARDWARE, LOSS_COUNTERS, without_counters, advise_wheel},
    {CAUSE_SLI, LAYER_HARDWARE, LOSS_COUNTERS, sli, .commands = "sudo nvidia-xconfig --sli=off\n"},
    {CAUSE_MPS, LAYER_HARDWARE, LOSS_COUNTERS, mps,
     .commands = "echo quit | nvidia-cuda-mps-control    # if the server is your own\n"},
    {CAUSE_MIG_SHARED, LAYER_HARDWARE, LOSS_DRAM, mig,
     .commands = "sudo nvidia-smi mig -dci -gi ID\nsudo nvidia-smi mig -cci -gi ID\n"},
    {CAUSE_DRAM_NOT_COUNTED, LAYER_HARDWARE, LOSS_DRAM, dram_not_counted},

    {CAUSE_COUNTERS_BUSY, LAYER_RIVAL, LOSS_COUNTERS, counters_busy,
     .commands = "dcgmi profile --pause\ndcgmi profile --resume    # afterwards\n"},
    {CAUSE_SHARED_STORAGE, LAYER_NOTICE, LOSS_NOTHING, shared_storage},
    {CAUSE_NONE},
};
