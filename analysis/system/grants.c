#include "analysis/system/grants.h"

#include "analysis/system/releases.h"
#include "analysis/system/rules/rules.h"

#define CAPABILITY_FILE "/proc/driver/nvidia/capabilities/profiler-device"

static bool perfmon_suffices(const struct facts *facts)
{
    return release_of_driver(facts) >= DRIVER_WITH_PERFMON;
}

static bool capabilities_count(const struct facts *facts)
{
    return !facts_equal(facts, "user.namespace", "nested") && !facts_get(facts, "host.platform");
}

static bool has_capability_node(const struct facts *facts)
{
    return facts_get(facts, "node.capability") && !facts_get(facts, "host.container");
}

static void add_user(const struct facts *facts, struct text *commands)
{
    text_add_shell_word(commands, fact_or(facts, "user.name", fact_or(facts, "user.uid", "USER")));
}

static void open_capability_node(const struct facts *facts, struct text *commands)
{
    if (facts_equal(facts, "node.capability", "absent"))
        text_add(commands, "sudo nvidia-modprobe -f " CAPABILITY_FILE "\n");
    text_add(commands, "sudo setfacl -m u:");
    add_user(facts, commands);
    text_add(commands, ":r ");
    text_add_shell_word(commands, fact_or(facts, "node.capability.path", "NODE"));
    text_add(commands, "\necho 'DeviceFileModify: 0' | sudo tee " CAPABILITY_FILE "\n");
}

static bool container_can_add(const struct facts *facts)
{
    return in_service_container(facts) && capabilities_count(facts);
}

static void add_container_capability(const struct facts *facts, struct text *commands)
{
    const char *capability = perfmon_suffices(facts) ? "PERFMON" : "SYS_ADMIN";
    bool needs_root = facts_count(facts, "user.uid") > 0;

    if (facts_equal(facts, "host.container", "kubernetes"))
        text_printf(commands,
                    "# in the container's spec\nsecurityContext: {%scapabilities: {add: [%s]}}\n",
                    needs_root ? "runAsUser: 0, " : "", capability);
    else
        text_printf(commands, "%s run --cap-add=%s%s ...\n",
                    facts_equal(facts, "host.container", "podman") ? "podman" : "docker",
                    capability, needs_root ? " --user 0" : "");
}

static bool root_would_do(const struct facts *facts)
{
    return !facts_get(facts, "host.container") && capabilities_count(facts);
}

static bool perfmon_would_do(const struct facts *facts)
{
    return root_would_do(facts) && perfmon_suffices(facts);
}

static bool only_root_would_do(const struct facts *facts)
{
    return root_would_do(facts) && !perfmon_suffices(facts);
}

/* An ambient capability, since setcap would put the loader into its secure mode. */
static void lend_perfmon(const struct facts *facts, struct text *commands)
{
    text_add(commands, "sudo setpriv --reuid=");
    add_user(facts, commands);
    text_add(commands, " --regid=");
    text_add_shell_word(commands, fact_or(facts, "user.gid", "GROUP"));
    text_add(commands, " --init-groups \\\n"
                       "    --inh-caps=+perfmon --ambient-caps=+perfmon bash --login\n");
}

static void run_as_root(const struct facts *facts, struct text *commands)
{
    (void)facts;
    text_add(commands, SUDO_COMMAND);
}

static bool has_kernel_module(const struct facts *facts)
{
    return !facts_equal(facts, "host.platform", "wsl");
}

void grants_add_reload(const struct facts *facts, struct text *commands)
{
    const char *family =
        facts_get(facts, "host.container") ? NULL : facts_get(facts, "host.family");

    if (string_equal(family, "debian") || string_equal(family, "ubuntu"))
        text_add(commands, "sudo update-initramfs -u -k all\n");
    else if (string_equal(family, "arch"))
        text_add(commands, "sudo mkinitcpio -P\n");
    else if (family)
        text_add(commands, "sudo dracut --regenerate-all -f\n");
    else
        text_add(commands, "sudo update-initramfs -u -k all    # or: dracut --regenerate-all -f\n");
    text_add(commands, "sudo reboot\n");
}

static void set_module_option(const struct facts *facts, struct text *commands)
{
    if (facts_get(facts, "host.container") || facts_equal(facts, "host.platform", "gvisor"))
        text_add(commands, "# on the host, not in the container\n");
    /* The last file by name wins. */
    struct text line = {0};

    text_printf(&line, "options %s NVreg_RestrictProfilingToAdminUsers=0",
                fact_or(facts, "setting.module", "nvidia"));
    text_add(commands, "echo ");
    text_add_shell_word(commands, text_string(&line));
    text_add(commands, " |\n    sudo tee /etc/modprobe.d/zz-nvidia-profiling.conf\n");
    text_free(&line);
    grants_add_reload(facts, commands);
}

const struct grant grants[GRANT_COUNT] = {
    [GRANT_CAPABILITY_NODE] =
        {"One user, until the next boot",
         "That user can read counters for whole GPUs, and so observe other work on them.",
         has_capability_node, open_capability_node},
    [GRANT_CONTAINER] =
        {"One container",
         "CAP_PERFMON also opens the CPU's performance events. CAP_SYS_ADMIN, which drivers before "
         "565 need instead, is close to root on the host.",
         container_can_add, add_container_capability},
    [GRANT_ONE_COMMAND] =
        {"One shell, with CAP_PERFMON and no reboot",
         "Programs in that shell can also read the CPU's performance events for the whole host.",
         perfmon_would_do, lend_perfmon},
    [GRANT_AS_ROOT] = {"One run, as root, with no reboot", "The program runs with full privileges.",
                       only_root_would_do, run_as_root},
    [GRANT_EVERYONE] =
        {"Every user, for good",
         "Counters are a side channel (CVE-2018-6260): users who share a GPU can learn about each "
         "other's work. The risk is small where a job has its GPUs to itself.",
         has_kernel_module, set_module_option},
};

bool grants_lift(const struct facts *facts, enum cause cause)
{
    if (facts_equal(facts, "driver.admin_only", "0"))
        return false;
    return cause == CAUSE_COUNTERS_RESTRICTED || cause == CAUSE_CAPABILITY_NODE_CLOSED ||
           cause == CAUSE_PERFMON_INSUFFICIENT || cause == CAUSE_USER_NAMESPACE ||
           cause == CAUSE_CONTAINER_CAPABILITY;
}

bool grants_opened_to_all(enum cause cause)
{
    return cause == CAUSE_SETTING_NOT_LOADED || cause == CAUSE_SETTING_IGNORED ||
           cause == CAUSE_WSL || cause == CAUSE_GVISOR;
}
