/* The attributes of cuLaunchKernelEx that change what a kernel computes. */
#include "injection/shadow/arguments.h"
#include "tests/unit/unit.h"

static struct launch_attributes read_one(CUlaunchAttribute attribute)
{
    CUlaunchAttribute list[] = {{CU_LAUNCH_ATTRIBUTE_PRIORITY, .value.priority = 2}, attribute};
    CUlaunchConfig config = {.attrs = list, .numAttrs = 2};

    return arguments_read_attributes(&(struct launch_call){.config = &config});
}

static CUlaunchAttribute cluster(unsigned x, unsigned y, unsigned z)
{
    return (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                               .value.clusterDim = {x, y, z}};
}

TEST(a_launch_may_name_its_clusters)
{
    struct launch_attributes named = read_one(cluster(2, 1, 4));

    assert_memory_equal(named.cluster, ((uint32_t[]){2, 1, 4}), sizeof named.cluster);
    assert_int_equal(arguments_read_attributes(&(struct launch_call){0}).cluster[0], 0);
}

TEST(a_launch_is_cooperative_by_its_call_or_its_attribute)
{
    assert_true(arguments_read_attributes(&(struct launch_call){.cooperative = true}).cooperative);
    assert_true(
        read_one((CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1})
            .cooperative);
    assert_false(read_one((CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE}).cooperative);
    assert_false(read_one(cluster(2, 1, 1)).cooperative);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_launch_may_name_its_clusters),
        cmocka_unit_test(a_launch_is_cooperative_by_its_call_or_its_attribute),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
