/*
 * The driver opens its counters when RmProfilingAdminOnly is 0, or to a process with CAP_SYS_ADMIN,
 * with CAP_PERFMON (565 and later), or that can read its capability node (610 and later).
 * Capabilities count only in the initial user namespace, and user id 0 alone means nothing.
 */
#include "analysis/system/grants.h"
#include "analysis/system/releases.h"
#include "analysis/system/rules/rules.h"

bool in_service_container(const struct facts *facts)
{
    return facts_get(facts, "host.container") &&
           !facts_equal(facts, "host.container", "apptainer") &&
           !facts_equal(facts, "host.container", "enroot");
}

/* `sys_admin` and `perfmon` are the keys of one capability set. */
static enum answer set_grants(const struct facts *facts, const char *sys_admin, const char *perfmon)
{
    int driver = release_of_driver(facts);

    if (facts_equal(facts, "user.namespace", "nested"))
        return ANSWER_NO;
    if (facts_equal(facts, sys_admin, "yes"))
        return ANSWER_YES;
    if (facts_equal(facts, perfmon, "no") ||
        (facts_get(facts, perfmon) && driver && driver < DRIVER_WITH_PERFMON))
        return ANSWER_NO;
    return facts_get(facts, perfmon) && driver ? ANSWER_YES : ANSWER_MAYBE;
}

enum answer permission_granted(const struct facts *facts, struct host_finding *finding)
{
    enum answer capable = set_grants(facts, "user.effective.sys_admin", "user.effective.perfmon");

    if (facts_equal(facts, "driver.admin_only", "0"))
        return finding_add(finding, ANSWER_YES, "The driver has RmProfilingAdminOnly: 0.");
    if (capable == ANSWER_YES)
        return finding_add(finding, ANSWER_YES, "The process has %s.",
                           facts_equal(facts, "user.effective.sys_admin", "yes") ? "CAP_SYS_ADMIN"
                                                                                 : "CAP_PERFMON");
    if (facts_equal(facts, "node.capability", "open"))
        return finding_add(finding, ANSWER_YES, "The process can read %s.",
                           fact_or(facts, "node.capability.path", "the capability node"));
    if (!facts_get(facts, "driver.admin_only"))
        return finding_add(finding, ANSWER_MAYBE,
                           "RmProfilingAdminOnly cannot be read from /proc/driver/nvidia/params.");
    finding_add(finding, ANSWER_NO, "/proc/driver/nvidia/params has RmProfilingAdminOnly: 1.");
    if (capable == ANSWER_MAYBE)
        return finding_add(finding, ANSWER_MAYBE,
                           "Whether the process has a capability that lifts it is unknown.");
    return ANSWER_NO;
}

/* Each rule below is a reason for a refusal, and as sure as the refusal is. */
static enum answer refusal(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_equal(facts, "driver.loaded", "yes") || facts_equal(facts, "host.platform", "wsl"))
        return ANSWER_NO;
    return answer_not(permission_granted(facts, finding));
}

static enum answer wsl(const struct facts *facts, struct host_finding *finding)
{
    int64_t verdict = facts_count(facts, "probe.support.wsl");

    if (verdict == SUPPORT_UNSUPPORTED)
        return finding_add(finding, ANSWER_YES,
                           "CUPTI reports that this WSL2 does not support profiling.");
    if (verdict == SUPPORT_DISABLED)
        return finding_add(finding, ANSWER_YES,
                           "CUPTI reports that profiling is disabled in this WSL2.");
    if (!facts_equal(facts, "host.platform", "wsl") || !gpu_is_present(facts))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_MAYBE,
                       "This is WSL2, and the Windows setting cannot be read from inside it.");
}

static void advise_wsl(const struct facts *facts, struct host_finding *finding)
{
    if (facts_count(facts, "probe.support.wsl") == SUPPORT_UNSUPPORTED)
        text_add(&finding->fix,
                 "No setting changes that. Upgrade the Windows driver to 525 or later (545 on "
                 "Windows 10); if it is that new already, profile under native Linux.");
}

static enum answer jetson(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_equal(facts, "host.platform", "jetson") || facts_count(facts, "user.uid") == 0)
        return ANSWER_NO;
    const char *node = fact_or(facts, "node.jetson.path", "the profiling node");

    if (facts_equal(facts, "node.jetson", "denied"))
        return finding_add(finding, ANSWER_YES, "This is a Jetson, and %s is closed to this user.",
                           node);
    if (CUDA_MAJOR(facts_count(facts, "cupti.cuda")) == 12 && facts_count(facts, "user.uid") > 0)
        return finding_add(finding, ANSWER_YES, "This is a Jetson with CUDA 12, and not root.");
    return finding_add(finding, ANSWER_MAYBE, "This is a Jetson, and the user may not be root.");
}

static void advise_jetson(const struct facts *facts, struct host_finding *finding)
{
    const char *group = facts_get(facts, "node.jetson.group");

    if (CUDA_MAJOR(facts_count(facts, "cupti.cuda")) < 13 || !group ||
        string_equal(group, "root")) {
        text_add(&finding->commands, SUDO_COMMAND);
        return;
    }
    advise_joining_group(facts, finding, group);
    grants[GRANT_EVERYONE].add_commands(facts, &finding->commands);
}

static enum answer gvisor(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_equal(facts, "host.platform", "gvisor") || !gpu_is_present(facts))
        return ANSWER_NO;
    return finding_add(finding, ANSWER_MAYBE,
                       "/proc/version is gVisor's, and its flags cannot be read from inside.");
}

static enum answer setting_not_loaded(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_equal(facts, "setting.value", "0") || !facts_equal(facts, "driver.admin_only", "1"))
        return ANSWER_NO;
    return finding_add(finding, refusal(facts, finding), "%s sets the option to 0.",
                       fact_or(facts, "setting.file", "A file"));
}

static void advise_reload(const struct facts *facts, struct host_finding *finding)
{
    grants_add_reload(facts, &finding->commands);
}

static enum answer setting_ignored(const struct facts *facts, struct host_finding *finding)
{
    enum answer refused = refusal(facts, finding), answer = ANSWER_NO;
    const char *file;

    for (int i = 0; (file = facts_item(facts, "setting", i, "file")); i++) {
        const char *fault = facts_item(facts, "setting", i, "fault");
        const char *value = facts_item(facts, "setting", i, "value");
        const char *line = facts_item(facts, "setting", i, "line");

        if (string_equal(value, "1") || !line)
            continue;
        if (fault)
            answer = finding_add(finding, refused, "%s has `%s`, but %s.", file, line, fault);
        else if (facts_equal(facts, "setting.value", "1"))
            answer =
                finding_add(finding, refused, "%s sets the option to 0, but %s later sets it to 1.",
                            file, fact_or(facts, "setting.file", "another"));
    }
    return answer;
}

static void advise_one_setting(const struct facts *facts, struct host_finding *finding)
{
    const char *file, *previous = NULL;

    for (int i = 0; (file = facts_item(facts, "setting", i, "file")); i++, previous = file) {
        if (string_equal(file, previous))
            continue;
        if (string_equal(file, "/proc/cmdline")) {
            text_add(&finding->commands, "# take the option off the kernel's command line\n");
            continue;
        }
        text_add(&finding->commands, "sudoedit ");
        text_add_shell_word(&finding->commands, file);
        text_add(&finding->commands, "    # remove the option\n");
    }
    grants[GRANT_EVERYONE].add_commands(facts, &finding->commands);
}

static enum answer user_namespace(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_equal(facts, "user.namespace", "nested"))
        return ANSWER_NO;
    return finding_add(finding, refusal(facts, finding),
                       "The process is in a user namespace, as under rootless podman or fakeroot.");
}

static enum answer perfmon_insufficient(const struct facts *facts, struct host_finding *finding)
{
    if (!facts_equal(facts, "user.effective.perfmon", "yes") || !release_of_driver(facts))
        return ANSWER_NO;
    return finding_add(finding, refusal(facts, finding),
                       "The process has CAP_PERFMON without CAP_SYS_ADMIN, on driver %s.",
                       facts_get(facts, "driver.version"));
}

static void advise_sys_admin(const struct facts *facts, struct host_finding *finding)
{
    grants[in_service_container(facts) ? GRANT_CONTAINER : GRANT_AS_ROOT].add_commands(
        facts, &finding->commands);
}

static enum answer container_user(const struct facts *facts, struct host_finding *finding)
{
    if (!in_service_container(facts) || facts_count(facts, "user.uid") <= 0 ||
        set_grants(facts, "user.bounding.sys_admin", "user.bounding.perfmon") != ANSWER_YES)
        return ANSWER_NO;
    return finding_add(finding, refusal(facts, finding),
                       "The capability is in CapBnd but not in CapEff, for user %s.",
                       facts_get(facts, "user.uid"));
}

static void advise_container_root(const struct facts *facts, struct host_finding *finding)
{
    if (facts_equal(facts, "host.container", "kubernetes"))
        text_add(&finding->commands,
                 "# in the container's spec\nsecurityContext: {runAsUser: 0}\n");
    else
        text_printf(&finding->commands, "%s exec --user 0 ...\n",
                    facts_equal(facts, "host.container", "podman") ? "podman" : "docker");
}

static enum answer container_capability(const struct facts *facts, struct host_finding *finding)
{
    if (!in_service_container(facts) || !facts_equal(facts, "user.effective.sys_admin", "no"))
        return ANSWER_NO;
    return finding_add(finding, refusal(facts, finding),
                       "In this container, the process has neither CAP_SYS_ADMIN nor CAP_PERFMON.");
}

static void advise_container(const struct facts *facts, struct host_finding *finding)
{
    grants[GRANT_CONTAINER].add_commands(facts, &finding->commands);
}

static enum answer capability_node_closed(const struct facts *facts, struct host_finding *finding)
{
    if (!grants[GRANT_CAPABILITY_NODE].applies(facts))
        return ANSWER_NO;
    return finding_add(finding, refusal(facts, finding), "%s %s.",
                       fact_or(facts, "node.capability.path", "The node"),
                       facts_equal(facts, "node.capability", "absent") ? "does not exist"
                                                                       : "is closed to this user");
}

static void advise_capability_node(const struct facts *facts, struct host_finding *finding)
{
    grants[GRANT_CAPABILITY_NODE].add_commands(facts, &finding->commands);
}

static enum answer restricted(const struct facts *facts, struct host_finding *finding)
{
    enum answer refused = refusal(facts, finding);

    if (refused == ANSWER_YES)
        finding_add(finding, refused, "The process has neither CAP_SYS_ADMIN nor CAP_PERFMON.");
    return refused;
}

static void advise_host_setting(const struct facts *facts, struct host_finding *finding)
{
    if (facts_equal(facts, "driver.admin_only", "0")) {
        text_add(&finding->fix, "The driver's own setting is open, so look for a hypervisor, a "
                                "sandbox or a security module that refuses.");
        return;
    }
    grants[GRANT_EVERYONE].add_commands(facts, &finding->commands);
}

const struct host_rule permission_rules[] = {
    {CAUSE_WSL, LAYER_PERMISSION, LOSS_COUNTERS, wsl, advise_wsl},
    {CAUSE_JETSON, LAYER_PERMISSION, LOSS_TRACING, jetson, advise_jetson},
    {CAUSE_GVISOR, LAYER_PERMISSION, LOSS_COUNTERS, gvisor,
     .commands = "runsc --nvproxy --nvproxy-allowed-driver-capabilities=all,profiling ...\n"},
    {CAUSE_SETTING_NOT_LOADED, LAYER_PERMISSION, LOSS_COUNTERS, setting_not_loaded, advise_reload},
    {CAUSE_SETTING_IGNORED, LAYER_PERMISSION, LOSS_COUNTERS, setting_ignored, advise_one_setting},
    {CAUSE_USER_NAMESPACE, LAYER_PERMISSION, LOSS_COUNTERS, user_namespace, advise_host_setting},
    {CAUSE_PERFMON_INSUFFICIENT, LAYER_PERMISSION, LOSS_COUNTERS, perfmon_insufficient,
     advise_sys_admin},
    {CAUSE_CONTAINER_USER, LAYER_PERMISSION, LOSS_COUNTERS, container_user, advise_container_root},
    {CAUSE_CONTAINER_CAPABILITY, LAYER_PERMISSION, LOSS_COUNTERS, container_capability,
     advise_container},
    {CAUSE_CAPABILITY_NODE_CLOSED, LAYER_PERMISSION, LOSS_COUNTERS, capability_node_closed,
     advise_capability_node},
    {CAUSE_COUNTERS_RESTRICTED, LAYER_PERMISSION, LOSS_COUNTERS, restricted, advise_host_setting},
    {CAUSE_NONE},
};
