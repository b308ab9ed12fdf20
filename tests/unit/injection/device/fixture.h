/* Two sm_86 devices, whose owner writes down what it is told. */
#pragma once

#include "injection/device/api.h"
#include "tests/unit/unit.h"

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);
CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode);

#define assert_ok(call) assert_int_equal(call, CUDA_SUCCESS)
#define DEVICE_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_open, fixture_close)

/* A fresh context on device 0, with a module loaded and one int that holds 1. */
extern struct fixture {
    CUcontext context;
    CUmodule module;
    CUfunction append; /* (int *value, int digit): value = 10 * value + digit */
    CUdeviceptr value;
} fixture;

extern const char fixture_ptx[];

int fixture_open(void **state);
int fixture_close(void **state);

CUresult fixture_append(int digit, CUstream stream);
int fixture_value(void);
CUstream fixture_stream(unsigned flags);
/* What the owner was told since the last call, a word for each event. */
const char *fixture_events(void);
