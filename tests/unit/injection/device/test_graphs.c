#include "tests/unit/injection/device/fixture.h"

static CUstream capturing(unsigned flags)
{
    CUstream stream = fixture_stream(flags);

    assert_ok(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return stream;
}

static CUresult follow(CUstream stream, CUstream leader)
{
    CUevent event;

    assert_ok(cuEventCreate(&event, 0));
    assert_ok(cuEventRecord(event, leader));
    return cuStreamWaitEvent(stream, event, 0);
}

static CUgraphExec finish(CUstream stream)
{
    CUgraph graph;
    CUgraphExec exec;

    assert_ok(cuStreamEndCapture(stream, &graph));
    assert_ok(cuGraphInstantiate(&exec, graph, 0));
    assert_ok(cuGraphDestroy(graph));
    return exec;
}

static void append_nine(void *value)
{
    *(int *)value = *(int *)value * 10 + 9;
}

TEST(a_captured_launch_of_a_graph_is_a_copy_of_it)
{
    CUstream stream = capturing(0);

    assert_ok(fixture_append(2, stream));
    assert_ok(cuLaunchHostFunc(stream, append_nine, (void *)fixture.value));
    CUgraphExec inner = finish(stream);

    stream = capturing(0);
    assert_ok(cuGraphLaunch(inner, stream));
    assert_ok(fixture_append(3, stream));
    CUgraphExec outer = finish(stream);

    assert_ok(cuGraphExecDestroy(inner));
    assert_string_equal(fixture_events(), "");
    assert_ok(cuGraphLaunch(outer, NULL));
    assert_string_equal(fixture_events(), "graph-append graph-append ");
    assert_int_equal(fixture_value(), 1293);
}

TEST(the_default_stream_of_a_thread_can_be_captured)
{
    assert_int_equal(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL),
                     CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_ok(cuStreamBeginCapture_v2_ptsz(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fixture_append(2, NULL));
    CUgraphExec exec = finish(NULL);

    assert_int_equal(fixture_value(), 1);
    assert_ok(cuGraphLaunch(exec, NULL));
    assert_int_equal(fixture_value(), 12);
}

TEST(a_branch_must_join_its_origin)
{
    CUstream origin = capturing(0), side = fixture_stream(0);
    CUgraph graph;

    assert_ok(follow(side, origin));
    assert_ok(fixture_append(2, side));
    assert_int_equal(cuStreamEndCapture(origin, &graph), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    assert_null(graph);
    assert_ok(fixture_append(3, side));
    assert_int_equal(fixture_value(), 13);
}

TEST(two_captures_do_not_merge)
{
    assert_int_equal(follow(capturing(0), capturing(0)), CUDA_ERROR_STREAM_CAPTURE_MERGE);
}

TEST(the_legacy_stream_spoils_the_capture_of_a_blocking_stream_only)
{
    CUstream apart = capturing(CU_STREAM_NON_BLOCKING);

    assert_ok(fixture_append(2, NULL));
    CUstream blocking = capturing(0);
    assert_int_equal(fixture_append(3, NULL), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    assert_int_equal(fixture_append(4, blocking), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    assert_ok(fixture_append(5, apart));
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

TEST(memory_of_a_capture_serves_every_launch)
{
    CUstream stream = capturing(0);
    CUdeviceptr scratch;

    assert_ok(cuMemAllocAsync(&scratch, 4, stream));
    assert_ok(cuMemsetD32Async(scratch, 77, 1, stream));
    assert_ok(cuMemcpyDtoDAsync(fixture.value, scratch, 4, stream));
    assert_ok(cuMemFreeAsync(scratch, stream));
    CUgraphExec exec = finish(stream);

    assert_ok(cuGraphLaunch(exec, NULL));
    assert_ok(cuGraphLaunch(exec, NULL));
    assert_int_equal(fixture_value(), 77);
}

TEST(a_graph_that_outlives_its_module_fails)
{
    CUstream stream = capturing(0);

    assert_ok(fixture_append(2, stream));
    CUgraphExec exec = finish(stream);

    assert_ok(cuModuleUnload(fixture.module));
    assert_ok(cuModuleLoadData(&fixture.module, fixture_ptx));
    assert_ok(cuModuleGetFunction(&fixture.append, fixture.module, "append"));
    assert_int_equal(cuGraphLaunch(exec, NULL), CUDA_ERROR_INVALID_HANDLE);
}

TEST(an_update_must_keep_the_shape)
{
    CUstream stream = capturing(0);
    CUgraphExecUpdateResultInfo report;
    CUgraph other;

    assert_ok(fixture_append(2, stream));
    CUgraphExec exec = finish(stream);

    stream = capturing(0);
    assert_ok(cuMemsetD32Async(fixture.value, 0, 1, stream));
    assert_ok(cuStreamEndCapture(stream, &other));
    assert_int_equal(cuGraphExecUpdate(exec, other, &report), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    assert_int_equal(report.result, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
    assert_ok(cuGraphLaunch(exec, NULL));
    assert_int_equal(fixture_value(), 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_captured_launch_of_a_graph_is_a_copy_of_it),
        DEVICE_TEST(the_default_stream_of_a_thread_can_be_captured),
        DEVICE_TEST(a_branch_must_join_its_origin),
        DEVICE_TEST(two_captures_do_not_merge),
        DEVICE_TEST(the_legacy_stream_spoils_the_capture_of_a_blocking_stream_only),
        DEVICE_TEST(memory_of_a_capture_serves_every_launch),
        DEVICE_TEST(a_graph_that_outlives_its_module_fails),
        DEVICE_TEST(an_update_must_keep_the_shape),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
