/* Between a process and a GPU: the driver's library, the kernel module and the device nodes. */
#include "analysis/system/releases.h"
#include "analysis/system/rules/rules.h"

static const char *loaded_libcuda(const struct facts *facts)
{
    return fact_or(facts, "probe.driver.library", fact_or(facts, "libcuda.path", ""));
}

static bool has_platform(const struct facts *facts, const char *platform)
{
    return facts_equal(facts, "host.platform", platform);
}

static bool node_exists(const struct facts *facts, const char *key)
{
    return facts_get(facts, key) && !facts_equal(facts, key, "absent");
}

bool gpu_is_present(const struct facts *facts)
{
    return facts_count(facts, "probe.devices") > 0 || facts_count(facts, "gpu.count") > 0 ||
           facts_count(facts, "pci.gpus") > 0 || node_exists(facts, "node.gpu") ||
           has_platform(facts, "jetson") ||
           (node_exists(facts, "node.wsl") && !facts_equal(facts, "libcuda.found", "no"));
}

static bool lacks_any_gpu(const struct facts *facts)
{
    return facts_equal(facts, "driver.loaded", "no") && !gpu_is_present(facts);
}

static enum answer stub_driver(const struct facts *facts, struct host_finding *finding)
{
    const char *file = fact_or(facts, "libcuda.file", "");

    if (!strstr(file, "/stubs/") && !strstr(loaded_libcuda(facts), "/stubs/"))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES, "libcuda.so.1 resolves to %s.",
                       strstr(file, "/stubs/") ? file : loaded_libcuda(facts));
}

/* Prints the search path without the directory that holds the offending libcuda. */
static void advise_library_path(const struct facts *facts, struct host_finding *finding)
{
    const char *library = fact_or(facts, "libcuda.path", "");
    const char *entry = fact_or(facts, "env.LD_LIBRARY_PATH", "");
    struct text kept = {0};
    bool found = false;

    while (*entry) {
        size_t length = strcspn(entry, ":");

        if (strncmp(entry, library, length) == 0 && string_equal(library + length, "/libcuda.so.1"))
            found = true;
        else
            text_printf(&kept, "%s%.*s", kept.length ? ":" : "", (int)length, entry);
        entry += length + (entry[length] == ':');
    }
    if (found) {
        finding->who = WHO_USER;
        text_add(&finding->fix, "Take that library's directory out of LD_LIBRARY_PATH.");
        text_add(&finding->commands,
                 kept.length ? "export LD_LIBRARY_PATH=" : "unset LD_LIBRARY_PATH");
        if (kept.length)
            text_add_shell_word(&finding->commands, kept.data);
        text_add(&finding->commands, "\n");
    }
    text_free(&kept);
}

static enum answer driver_mismatch(const struct facts *facts, struct host_finding *finding)
{
    const char *module = facts_get(facts, "driver.version");
    const char *library = facts_get(facts, "libcuda.version");

    if (!module || !library || string_equal(module, library))
        return ANSWER_NO;
    /* A forward-compatibility library is meant to be newer, though only some GPUs accept it. */
    if (strstr(fact_or(facts, "libcuda.file", ""), "compat") &&
        release_major(library) >= release_major(module))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES, "The kernel module is %s, but %s is %s.", module,
                       loaded_libcuda(facts), library);
}

static void advise_mismatch(const struct facts *facts, struct host_finding *finding)
{
    advise_library_path(facts, finding);
    if (finding->fix.length)
        return;
    if (facts_get(facts, "host.container")) {
        finding->who = WHO_CONTAINER_OWNER;
        text_add(&finding->fix, "Remove libcuda from the image, so that the host's is used, and "
                                "restart the container.");
    } else {
        text_add(&finding->commands, "sudo reboot\n");
    }
}

static enum answer library_missing(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_equal(facts, "libcuda.found", "no") || facts_get(facts, "probe.driver.cuda") ||
        !facts_equal(facts, "driver.loaded", "yes") || !gpu_is_present(facts) ||
        (facts_get(facts, "host.container") && !node_exists(facts, "node.control")))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES,
                       "The kernel module is loaded, but libcuda.so.1 is on no library path.");
}

static void advise_library_missing(const struct facts *facts, struct host_finding *finding)
{
    if (facts_equal(facts, "host.container", "apptainer")) {
        finding->who = WHO_USER;
        text_add(&finding->fix, "Start the container with the host's driver libraries.");
        text_add(&finding->commands, "apptainer exec --nv IMAGE warpstat doctor\n");
    } else if (facts_get(facts, "host.container")) {
        finding->who = WHO_CONTAINER_OWNER;
        text_add(&finding->fix, "Start the container with the host's driver libraries.");
        text_add(&finding->commands,
                 "docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility ...\n");
    }
}

static enum answer job_without_gpus(const struct facts *facts, struct host_finding *finding)
{
    const char *job = facts_get(facts, "env.SLURM_JOB_ID");

    if (!job || facts_count(facts, "env.SLURM_GPUS_ON_NODE") > 0 ||
        facts_get(facts, "env.SLURM_JOB_GPUS"))
        return ANSWER_NO;
    /* A cluster that hands out whole nodes sets none of these, and the GPUs work. */
    bool hidden = facts_equal(facts, "env.CUDA_VISIBLE_DEVICES", "") ||
                  facts_equal(facts, "env.CUDA_VISIBLE_DEVICES", "NoDevFiles");

    if (facts_equal(facts, "node.gpu", "open") && !hidden)
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES, "Slurm job %s has no SLURM_GPUS_ON_NODE%s.", job,
                       facts_equal(facts, "node.gpu", "withheld")
                           ? ", and its cgroup withholds the device nodes"
                           : "");
}

static enum answer login_node(const struct facts *facts, struct host_finding *finding)
{
    if (!lacks_any_gpu(facts) || !facts_get(facts, "host.scheduler") ||
        facts_get(facts, "env.SLURM_JOB_ID") || facts_get(facts, "env.PBS_JOBID") ||
        facts_get(facts, "env.LSB_JOBID"))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES,
                       "There is a scheduler (%s) but no job, no driver and no NVIDIA device.",
                       facts_get(facts, "host.scheduler"));
}

static void advise_job(const struct facts *facts, struct host_finding *finding)
{
    if (facts_equal(facts, "host.scheduler", "pbs"))
        text_add(&finding->commands, "qsub -I -l select=1:ngpus=1\n");
    else if (facts_equal(facts, "host.scheduler", "lsf"))
        text_add(&finding->commands, "bsub -I -gpu num=1 warpstat doctor\n");
    else
        text_add(&finding->commands, "srun --gpus=1 warpstat doctor\n");
}

static enum answer no_gpu(const struct facts *facts, struct host_finding *finding)
{
    if (!lacks_any_gpu(facts))
        return ANSWER_NO;
    if (has_platform(facts, "wsl"))
        return finding_add(finding, ANSWER_YES, "Windows passes no NVIDIA driver to WSL2.");
    return finding_add(finding, ANSWER_YES, "There is no /proc/driver/nvidia%s.",
                       facts_get(facts, "pci.gpus") ? ", and no NVIDIA GPU on the PCI bus" : "");
}

static enum answer container_without_gpus(const struct facts *facts, struct host_finding *finding)
{
    bool unreachable =
        facts_equal(facts, "node.gpu", "absent") || facts_equal(facts, "node.gpu", "withheld");

    if (!facts_get(facts, "host.container") || !unreachable || !gpu_is_present(facts) ||
        has_platform(facts, "wsl") || has_platform(facts, "jetson"))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES, "Inside this container, %s is %s.",
                       fact_or(facts, "node.gpu.path", "/dev/nvidia0"),
                       facts_get(facts, "node.gpu"));
}

static void advise_container_gpus(const struct facts *facts, struct host_finding *finding)
{
    const char *commands = "docker run --gpus all ...\n";

    if (facts_equal(facts, "host.container", "apptainer"))
        commands = "apptainer exec --nv ...\n";
    else if (facts_equal(facts, "host.container", "podman"))
        commands = "podman run --device nvidia.com/gpu=all ...\n";
    else if (facts_equal(facts, "host.container", "kubernetes"))
        commands = "# in the container's spec\nresources: {limits: {nvidia.com/gpu: 1}}\n";
    text_add(&finding->commands, commands);
}

static enum answer driver_not_loaded(const struct facts *facts, struct host_finding *finding)
{
    const char *holder = facts_get(facts, "pci.driver");

    if (!facts_equal(facts, "driver.loaded", "no") || facts_count(facts, "pci.gpus") <= 0 ||
        facts_get(facts, "host.platform"))
        return ANSWER_NO;
    finding_add(finding, ANSWER_YES,
                "PCI device %s is an NVIDIA GPU, but there is no /proc/driver/nvidia.",
                fact_or(facts, "pci.first", "0"));
    return holder ? finding_add(finding, ANSWER_YES, "The module %s holds it.", holder)
                  : ANSWER_YES;
}

static enum answer driver_without_gpus(const struct facts *facts, struct host_finding *finding)
{
    int64_t count = facts_count(facts, "gpu.count");
    int excluded = 0;

    if (!facts_equal(facts, "driver.loaded", "yes") || has_platform(facts, "jetson"))
        return ANSWER_NO;
    while (string_equal(facts_item(facts, "gpu", excluded, "excluded"), "Yes"))
        excluded++;
    if (count == excluded)
        return finding_add(finding, ANSWER_YES, "/proc/driver/nvidia/gpus lists %s.",
                           count ? "only GPUs that are excluded (NVreg_ExcludedGpus)" : "none");
    if (count < 0 && !node_exists(facts, "node.gpu"))
        return finding_add(finding, ANSWER_MAYBE,
                           "There is neither /proc/driver/nvidia/gpus nor a GPU's device node.");
    return ANSWER_NO;
}

static enum answer devices_hidden(const struct facts *facts, struct host_finding *finding)
{
    const char *visible = facts_get(facts, "env.CUDA_VISIBLE_DEVICES");
    int64_t count = facts_count(facts, "gpu.count");

    if (!visible)
        return ANSWER_NO;
    /* CUDA stops at the first entry that names no device. */
    const char *first = visible + strspn(visible, " ");
    bool is_number = *first >= '0' && *first <= '9';

    if (string_starts(first, "GPU-") || string_starts(first, "MIG-") ||
        (is_number && (count <= 0 || release_major(first) < count)))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_YES, "CUDA_VISIBLE_DEVICES is \"%s\"%s.", visible,
                       is_number ? ", which is past the last GPU" : "");
}

static void advise_visible(const struct facts *facts, struct host_finding *finding)
{
    text_add(&finding->commands, facts_get(facts, "env.SLURM_JOB_ID")
                                     ? "srun --gpus=1 warpstat doctor\n"
                                     : "unset CUDA_VISIBLE_DEVICES\n");
}

static const struct node_keys {
    const char *access, *path, *mode, *group;
} nodes[] = {
    {"node.control", "node.control.path", "node.control.mode", "node.control.group"},
    {"node.gpu", "node.gpu.path", "node.gpu.mode", "node.gpu.group"},
    {"node.uvm", "node.uvm.path", "node.uvm.mode", "node.uvm.group"},
};

static const struct node_keys *closed_node(const struct facts *facts)
{
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        if (facts_equal(facts, nodes[i].access, "denied") ||
            facts_equal(facts, nodes[i].access, "withheld"))
            return &nodes[i];
    return NULL;
}

static enum answer nodes_closed(const struct facts *facts, struct host_finding *finding)
{
    const struct node_keys *node = closed_node(facts);

    if (!node)
        return ANSWER_NO;
    const char *path = fact_or(facts, node->path, "A device node");

    if (facts_equal(facts, node->access, "withheld"))
        return finding_add(finding, ANSWER_YES, "A device cgroup withholds %s.", path);
    return finding_add(finding, ANSWER_YES, "%s has mode %s and group %s.", path,
                       fact_or(facts, node->mode, "unknown"),
                       fact_or(facts, node->group, "unknown"));
}

static void advise_nodes(const struct facts *facts, struct host_finding *finding)
{
    const struct node_keys *node = closed_node(facts);
    const char *group = node ? fact_or(facts, node->group, "video") : "video";
    const char *mode = node ? fact_or(facts, node->mode, "0660") : "0660";

    if (node && facts_equal(facts, node->access, "withheld")) {
        text_add(&finding->fix, "Ask the scheduler for a GPU, or have this session's cgroup allow "
                                "the devices.");
    } else if (in_service_container(facts)) {
        finding->who = WHO_CONTAINER_OWNER;
        text_add(&finding->fix, "Give the container's user the group that owns them.");
        if (facts_equal(facts, "host.container", "podman")) {
            text_add(&finding->commands, "podman run --group-add keep-groups ...\n");
            return;
        }
        text_add(&finding->commands, "docker run --group-add ");
        text_add_shell_word(&finding->commands, group);
        text_add(&finding->commands, " ...\n");
    } else if (string_equal(group, "root") || string_equal(group, "0") ||
               (strtol(mode, NULL, 8) & 0060) != 0060) {
        text_add(&finding->fix, "Open the nodes to a group, and add the user to it. "
                                "NVreg_DeviceFileGID and NVreg_DeviceFileMode make that last.");
        text_add(&finding->commands,
                 "sudo chgrp video /dev/nvidia*\nsudo chmod g+rw /dev/nvidia*\n");
        advise_joining_group(facts, finding, "video");
    } else {
        advise_joining_group(facts, finding, group);
    }
}

void advise_joining_group(const struct facts *facts, struct host_finding *finding,
                          const char *group)
{
    text_add(&finding->commands, "sudo usermod -aG ");
    text_add_shell_word(&finding->commands, group);
    text_add(&finding->commands, " ");
    text_add_shell_word(&finding->commands, fact_or(facts, "user.name", "USER"));
    text_add(&finding->commands, "\n");
}

const struct host_rule device_rules[] = {
    {CAUSE_STUB_DRIVER, LAYER_LIBRARY, LOSS_TRACING, stub_driver, advise_library_path},
    {CAUSE_DRIVER_MISMATCH, LAYER_LIBRARY, LOSS_TRACING, driver_mismatch, advise_mismatch},
    {CAUSE_DRIVER_LIBRARY_MISSING, LAYER_LIBRARY, LOSS_TRACING, library_missing,
     advise_library_missing},

    {CAUSE_JOB_WITHOUT_GPUS, LAYER_DEVICE, LOSS_TRACING, job_without_gpus, advise_job},
    {CAUSE_LOGIN_NODE, LAYER_DEVICE, LOSS_TRACING, login_node, advise_job},
    {CAUSE_NO_GPU, LAYER_DEVICE, LOSS_TRACING, no_gpu,
     .commands = "warpstat run --simulate -- PROGRAM\n"},
    {CAUSE_CONTAINER_WITHOUT_GPUS, LAYER_DEVICE, LOSS_TRACING, container_without_gpus,
     advise_container_gpus},
    {CAUSE_DRIVER_NOT_LOADED, LAYER_DEVICE, LOSS_TRACING, driver_not_loaded,
     .commands = "sudo modprobe nvidia nvidia-uvm --all\n"},
    {CAUSE_DRIVER_WITHOUT_GPUS, LAYER_DEVICE, LOSS_TRACING, driver_without_gpus,
     .commands = "sudo dmesg | grep NVRM\n"},
    {CAUSE_DEVICE_NODES_CLOSED, LAYER_DEVICE, LOSS_TRACING, nodes_closed, advise_nodes},
    {CAUSE_DEVICES_HIDDEN, LAYER_DEVICE, LOSS_TRACING, devices_hidden, advise_visible},
    {CAUSE_DRIVER_FAILED, LAYER_DEVICE, LOSS_TRACING, .commands = "nvidia-smi\n"},
    {CAUSE_NONE},
};
