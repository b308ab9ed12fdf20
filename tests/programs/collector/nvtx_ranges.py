"""Five launches, each in a range made in another way, with the nvtx package."""

import ctypes

import nvtx

PTX = b".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry idle()\n{\n ret;\n}\n"

cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuModuleLoadData(ctypes.byref(module), PTX)
cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"idle")


def launch():
    assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, None, None) == 0


with nvtx.annotate("a"):
    launch()
with nvtx.annotate("b", domain="D"):
    launch()
nvtx.push_range("c")
launch()
nvtx.pop_range()
started = nvtx.start_range("d")
launch()
nvtx.end_range(started)
nvtx.annotate("e", payload=3)(launch)()
cuda.cuCtxSynchronize()
