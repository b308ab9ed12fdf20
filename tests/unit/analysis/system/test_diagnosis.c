/* Causes that only a result code, the probe or the command can show, and no file of the host. */
#include "analysis/system/assessment.h"
#include "analysis/system/probe.h"
#include "base/text.h"
#include "tests/unit/unit.h"

#define GPU_HOST                                                                          \
    "driver.loaded=yes driver.version=575.57.08 gpu.count=1 node.gpu=open user.uid=1000 " \
    "user.effective.sys_admin=no user.effective.perfmon=no "
#define OPEN GPU_HOST "driver.admin_only=0 "
#define CLOSED GPU_HOST "driver.admin_only=1 "
#define TRACED "probe.step=x probe.devices=1 probe.cupti.version=28 probe.tracing=ok "
#define NO_GPU "driver.loaded=no "

static struct facts facts;
static struct arena arena;

/* "KEY=VALUE KEY=VALUE ..." */
static const struct facts *given(const char *description)
{
    char *rest = arena_strdup(&arena, description);

    facts_free(&facts);
    for (char *value; (value = strsep(&rest, " "));) {
        const char *key = strsep(&value, "=");

        facts_set(&facts, key, value);
    }
    return &facts;
}

static int release(void **state)
{
    (void)state;
    facts_free(&facts);
    arena_free(&arena);
    return 0;
}

struct answer {
    const char *cause;
    enum who who;
    const char *remedy; /* a part of the fix or of its commands */
};

static void expect(struct diagnosis diagnosis, struct answer answer)
{
    assert_string_equal(cause_table[diagnosis.cause].id, answer.cause);
    assert_string_equal(who_name(diagnosis.who), who_name(answer.who));
    assert_contains(arena_printf(&arena, "%s\n%s", diagnosis.fix, diagnosis.commands),
                    answer.remedy);
}

TEST(a_failed_call_is_traced_to_its_root)
{
    static const struct {
        const char *facts, *call;
        int code;
        struct answer answer;
    } cases[] = {
        {CLOSED,
         "cuptiRangeProfilerEnable",
         35,
         {"counters-restricted", WHO_ADMINISTRATOR, "AdminUsers=0"}},
        {CLOSED,
         "cuptiProfilerInitialize",
         999,
         {"counters-restricted", WHO_ADMINISTRATOR, "AdminUsers=0"}},
        {OPEN,
         "cuptiRangeProfilerEnable",
         35,
         {"counters-restricted", WHO_ADMINISTRATOR, "hypervisor"}},
        {NO_GPU "host.container=docker user.namespace=nested",
         "cuptiRangeProfilerEnable",
         35,
         {"counters-restricted", WHO_ADMINISTRATOR, "on the host"}},
        {CLOSED "host.container=docker",
         "cuptiProfilerGetCounterAvailability",
         35,
         {"container-capability", WHO_CONTAINER_OWNER, "--cap-add=PERFMON"}},
        {OPEN "host.platform=gvisor",
         "cuptiRangeProfilerEnable",
         999,
         {"gvisor", WHO_ADMINISTRATOR, "all,profiling"}},
        {"host.platform=wsl node.wsl=open",
         "cuptiRangeProfilerEnable",
         35,
         {"wsl", WHO_ADMINISTRATOR, "Control Panel"}},
        {"host.platform=wsl node.wsl=open",
         "cuptiSubscribe",
         15,
         {"wsl", WHO_ADMINISTRATOR, "Control Panel"}},
        {OPEN, "cuptiSubscribe", 45, {"wsl", WHO_ADMINISTRATOR, "Control Panel"}},
        {"host.platform=jetson user.uid=1000 node.jetson=denied",
         "cuptiSubscribe",
         CALL_CRASHED,
         {"jetson", WHO_ADMINISTRATOR, "sudo env"}},
        {OPEN,
         "cuptiRangeProfilerEnable",
         43,
         {"mig-shared", WHO_ADMINISTRATOR, "fills its GPU instance"}},
        {OPEN, "cuptiSubscribe", 33, {"vgpu", WHO_ADMINISTRATOR, "enable_profiling=1"}},
        {OPEN, "cuptiSubscribe", 40, {"vgpu", WHO_ADMINISTRATOR, "enable_profiling=1"}},
        {OPEN, "cuptiActivityEnable", 47, {"mps", WHO_USER, "outside MPS"}},
        {OPEN, "cuptiSubscribe", 41, {"confidential-computing", WHO_ADMINISTRATOR, "mode off"}},
        {OPEN, "cuptiSubscribe", 42, {"mining-card", WHO_NOBODY, "another GPU"}},
        {OPEN, "cuptiProfilerInitialize", 44, {"sli", WHO_ADMINISTRATOR, "Disable SLI"}},
        {OPEN,
         "cuptiRangeProfilerEnable",
         26,
         {"counters-busy", WHO_ADMINISTRATOR, "dcgmi profile --pause"}},
        {OPEN "rival.dcgm=nv-hostengine",
         "cuptiRangeProfilerEnable",
         999,
         {"counters-busy", WHO_ADMINISTRATOR, "--resume"}},
        {OPEN, "cuptiRangeProfilerEnable", 999, {"cupti-failed", WHO_USER, "--cupti"}},
        {NO_GPU, "cuptiRangeProfilerEnable", 15, {"cupti-failed", WHO_USER, "--cupti"}},
        {OPEN, "cuptiSubscribe", 39, {"other-profiler", WHO_USER, "torch.profiler"}},
        {OPEN, "cuptiSubscribe", 2, {"cupti-too-old", WHO_USER, "newer CUPTI"}},
        {OPEN "probe.device.0.arch=sm_61",
         "cuptiSubscribe",
         2,
         {"gpu-too-old", WHO_NOBODY, "newer GPU"}},
        {OPEN "cupti.path=/c cupti.cuda=12090 driver.cuda=12020",
         "cuptiSubscribe",
         15,
         {"cupti-too-new", WHO_USER, "nvidia-cuda-cupti-cu12==12.2.*"}},
        {CLOSED, "cuptiSubscribe", 999, {"cupti-failed", WHO_USER, "--cupti"}},
        {OPEN, "cuptiGetVersion", CALL_CRASHED, {"cupti-crashed", WHO_USER, "--cupti"}},
        {OPEN TRACED, "cuLaunchKernel", CALL_TIMED_OUT, {"cupti-crashed", WHO_USER, "--cupti"}},
        {OPEN, "cuInit", CALL_TIMED_OUT, {"driver-failed", WHO_ADMINISTRATOR, "nvidia-smi"}},
        {OPEN, "libcupti", 1, {"cupti-missing", WHO_USER, "pip install"}},
        {OPEN, "cupti-range-profiler", 27, {"cupti-without-counters", WHO_USER, "newer CUPTI"}},
        {OPEN, "libcuda", 1, {"driver-library-missing", WHO_ADMINISTRATOR, "user-space"}},
        {NO_GPU, "libcuda", 1, {"no-gpu", WHO_USER, "--simulate"}},
        {NO_GPU, "cuInit", 100, {"no-gpu", WHO_USER, "--simulate"}},
        {NO_GPU, "cuptiSubscribe", 999, {"no-gpu", WHO_USER, "--simulate"}},
        {NO_GPU "host.scheduler=slurm",
         "cuptiSubscribe",
         15,
         {"login-node", WHO_USER, "srun --gpus=1"}},
        {OPEN "env.CUDA_VISIBLE_DEVICES=",
         "cuptiSubscribe",
         15,
         {"devices-hidden", WHO_USER, "unset"}},
        {NO_GPU, "cuInit", 34, {"stub-driver", WHO_USER, "LD_LIBRARY_PATH"}},
        {OPEN, "cuInit", 803, {"driver-mismatch", WHO_ADMINISTRATOR, "reboot"}},
        {OPEN, "cuInit", 804, {"driver-mismatch", WHO_ADMINISTRATOR, "stale"}},
        {OPEN, "cudaMalloc", 35, {"runtime-too-new", WHO_USER, "toolkit"}},
        {"", "", 0, {"cupti-failed", WHO_USER, "--cupti"}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect(diagnose_failure(given(cases[i].facts), cases[i].call, cases[i].code, &arena),
               cases[i].answer);
}

TEST(the_probe_names_the_ground_of_a_refusal)
{
    static const struct {
        const char *facts;
        struct answer answer;
    } cases[] = {
        {"probe.support.vgpu=2", {"vgpu", WHO_ADMINISTRATOR, "enable_profiling=1"}},
        {"probe.support.confidential=1", {"confidential-computing", WHO_ADMINISTRATOR, "mode off"}},
        {"probe.support.cmp=1", {"mining-card", WHO_NOBODY, "another GPU"}},
        {"probe.support.sku=1", {"mining-card", WHO_NOBODY, "another GPU"}},
        {"probe.support.sli=1", {"sli", WHO_ADMINISTRATOR, "--sli=off"}},
        {"probe.device.0.mps=1", {"mps", WHO_USER, "outside MPS"}},
        {"probe.support.architecture=1 probe.device.0.arch=sm_70",
         {"gpu-too-old", WHO_USER, "cupti-cu12"}},
        {"probe.support.architecture=1 probe.device.0.arch=sm_60",
         {"gpu-too-old", WHO_NOBODY, "newer GPU"}},
        {"probe.support.vgpu=3 probe.support.sli=0", {"cupti-failed", WHO_USER, "--cupti"}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct assessment assessment;

        given(arena_printf(&arena,
                           OPEN TRACED "probe.failed.call=cuptiProfilerDeviceSupported "
                                       "probe.failed.code=27 %s",
                           cases[i].facts));
        assess_host(&facts, &arena, &assessment);
        assert_int_equal(assessment.problems.count, 1);
        expect(assessment.problems.items[0], cases[i].answer);
        assert_contains(assessment.problems.items[0].still_works, "Launches, times");
        assert_int_equal(assessment.capabilities[CAPABILITY_LAUNCHES].verdict, HOST_WORKS);
        assert_int_equal(assessment.capabilities[CAPABILITY_DRAM].verdict, HOST_SIMULATED);
    }
}

TEST(a_probe_that_counts_overrules_the_files)
{
    struct assessment assessment;

    assess_host(given(CLOSED TRACED "probe.counters=ok rival.dcgm=x host.platform=gvisor"), &arena,
                &assessment);
    assert_int_equal(assessment.problems.count + assessment.notices.count, 0);
    for (enum capability capability = 0; capability < CAPABILITY_COUNT; capability++)
        assert_int_equal(assessment.capabilities[capability].verdict, HOST_WORKS);
}

TEST(a_chip_without_dram_counters_keeps_the_rest)
{
    struct assessment assessment;

    assess_host(given(OPEN TRACED "probe.counters=ok probe.dram=absent"), &arena, &assessment);
    expect(assessment.problems.items[0],
           (struct answer){"dram-not-counted", WHO_NOBODY, "discrete"});
    assert_int_equal(assessment.capabilities[CAPABILITY_CONFLICTS].verdict, HOST_WORKS);
    assert_int_equal(assessment.capabilities[CAPABILITY_DRAM].verdict, HOST_BLOCKED);

    facts_set(&facts, "probe.device.0.mig", "1");
    assess_host(&facts, &arena, &assessment);
    expect(assessment.problems.items[0],
           (struct answer){"mig-shared", WHO_ADMINISTRATOR, "mig -cci"});
}

TEST(an_empty_profile_has_one_reason)
{
    static const struct {
        const char *facts;
        bool initialized;
        struct answer answer;
    } cases[] = {
        {OPEN "command.sudo=sudo", false, {"sudo", WHO_USER, "sudo env PATH="}},
        {OPEN "command.elsewhere=docker", false, {"runs-elsewhere", WHO_USER, "inside"}},
        {OPEN "command.privilege=x command.program=/a",
         false,
         {"privileged-program", WHO_USER, "install -m 755 /a"}},
        {OPEN "command.static=yes", false, {"static-program", WHO_USER, "-static"}},
        {OPEN "command.cuda=yes command.runtime=13",
         false,
         {"runtime-too-new", WHO_USER, "toolkit"}},
        {OPEN "command.cuda=yes command.runtime=12",
         false,
         {"cuda-not-used", WHO_USER, "GPU path"}},
        {OPEN
         "command.cuda=yes command.runtime=13 libcuda.version=580.65.06 libcuda.file=/compat/x",
         false,
         {"cuda-not-used", WHO_USER, "GPU path"}},
        {NO_GPU "command.cuda=yes command.runtime=13", false, {"no-gpu", WHO_USER, "--simulate"}},
        {NO_GPU "command.cuda=yes run.simulated=1", false, {"cuda-not-used", WHO_USER, "GPU path"}},
        {NO_GPU, false, {"cuda-not-used", WHO_USER, "GPU path"}},
        {OPEN, true, {"no-launches", WHO_USER, "GPU path"}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect(diagnose_empty_profile(given(cases[i].facts), cases[i].initialized, &arena),
               cases[i].answer);
}

TEST(only_wrappers_are_looked_through)
{
    facts_add_command(&facts, (const char *[]){"grep", "sudo", NULL}, NULL);
    assert_null(facts_get(&facts, "command.sudo"));
    facts_add_command(&facts, (const char *[]){"env", "A=1", "/usr/bin/sudo", "a", NULL}, NULL);
    assert_string_equal(facts_get(&facts, "command.sudo"), "sudo");
    facts_add_command(&facts, (const char *[]){"srun", "-n2", "apptainer", "exec", NULL}, NULL);
    assert_string_equal(facts_get(&facts, "command.elsewhere"), "apptainer");
}

TEST(causes_of_other_parts_keep_their_own_words)
{
    expect(diagnose_cause(given(CLOSED), CAUSE_COMMUNICATION_KERNEL, &arena),
           (struct answer){"communication-kernel", WHO_NOBODY,
                           cause_table[CAUSE_COMMUNICATION_KERNEL].fix});
    expect(diagnose_cause(given(CLOSED), CAUSE_RECORDS_DROPPED, &arena),
           (struct answer){"records-dropped", WHO_USER, "shorter"});
    expect(diagnose_cause(given(CLOSED), CAUSE_SAMPLED_LAUNCH_STUCK, &arena),
           (struct answer){"sampled-launch-stuck", WHO_USER, "--counters off"});
}

/* Facts come from profiles, which anyone may have edited. */
TEST(any_mix_of_facts_has_an_answer)
{
    static const char *const keys[] = {"driver.loaded",
                                       "driver.version",
                                       "driver.admin_only",
                                       "driver.cuda",
                                       "gpu.count",
                                       "gpu.0.bus",
                                       "gpu.0.pci_id",
                                       "gpu.0.model",
                                       "pci.gpus",
                                       "node.gpu",
                                       "node.control",
                                       "node.capability",
                                       "node.jetson",
                                       "host.platform",
                                       "host.container",
                                       "host.scheduler",
                                       "host.kernel",
                                       "user.uid",
                                       "user.namespace",
                                       "user.effective.perfmon",
                                       "user.effective.sys_admin",
                                       "user.bounding.sys_admin",
                                       "setting.value",
                                       "setting.0.file",
                                       "setting.0.line",
                                       "setting.0.fault",
                                       "libcuda.path",
                                       "libcuda.version",
                                       "libcuda.found",
                                       "cupti.count",
                                       "cupti.cuda",
                                       "cupti.counters",
                                       "env.LD_LIBRARY_PATH",
                                       "env.SLURM_JOB_ID",
                                       "env.CUDA_VISIBLE_DEVICES",
                                       "probe.devices",
                                       "probe.failed.call",
                                       "probe.failed.code",
                                       "probe.tracing",
                                       "probe.device.0.arch",
                                       "command.runtime",
                                       "command.cuda",
                                       "rdma.adapters"};
    static const char *const values[] = {"",           "yes",       "no",
                                         "0",          "1",         "-1",
                                         "35",         "575.57.08", "99999999999999999999",
                                         "2147483648", "denied",    "withheld",
                                         "absent",     "wsl",       "jetson",
                                         "docker",     "nested",    "cuptiSubscribe",
                                         "cuInit",     "sm_",       "%s%n",
                                         ":/stubs/:"};
    uint64_t seed = 4;

    for (int round = 0; round < 1500; round++) {
        struct assessment assessment;

        release(NULL);
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            if (unit_random(&seed) % 2)
                facts_set(&facts, keys[i], values[unit_random(&seed) % COUNT_OF(values)]);
        assess_host(&facts, &arena, &assessment);
        assess_rdma(&facts, &arena);
        assert_true(diagnose_probe(&facts, &arena).cause != CAUSE_NONE);
        assert_true(diagnose_empty_profile(&facts, false, &arena).cause != CAUSE_NONE);
        for (enum cause cause = 1; cause < CAUSE_COUNT; cause++)
            assert_true(*diagnose_cause(&facts, cause, &arena).explanation);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_failed_call_is_traced_to_its_root, release),
        cmocka_unit_test_teardown(the_probe_names_the_ground_of_a_refusal, release),
        cmocka_unit_test_teardown(a_probe_that_counts_overrules_the_files, release),
        cmocka_unit_test_teardown(a_chip_without_dram_counters_keeps_the_rest, release),
        cmocka_unit_test_teardown(an_empty_profile_has_one_reason, release),
        cmocka_unit_test_teardown(only_wrappers_are_looked_through, release),
        cmocka_unit_test_teardown(causes_of_other_parts_keep_their_own_words, release),
        cmocka_unit_test_teardown(any_mix_of_facts_has_an_answer, release),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
