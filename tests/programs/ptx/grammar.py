"""Runs each form of grammar.txt on one thread, and prints those that do not give 7."""

import ctypes
from pathlib import Path

MODULE = """.version 9.0
.target sm_90
.address_size 64
.func (.param .u32 sum) plus(.param .u32 a, .param .u32 b)
{{ .reg .u32 x, y;
ld.param.u32 x, [a]; ld.param.u32 y, [b]; add.u32 x, x, y; st.param.u32 [sum], x; }}
{declarations}
.visible .entry probe(.param .u64 out)
{{ .reg .u32 v, w; .reg .u64 d; .reg .pred p; .reg .f32 x;
{statements}
ld.param.u64 d, [out]; st.u32 [d], v; }}"""

cuda = ctypes.CDLL("libcuda.so.1")


def result_of(form):
    declarations, _, statements = form.replace("\\n", "\n").rpartition(" @@ ")
    text = MODULE.format(declarations=declarations, statements=statements).encode()
    context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    out, word = ctypes.c_uint64(), ctypes.c_uint32()
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(out))
    status = (
        cuda.cuCtxCreate_v2(ctypes.byref(context), 0, 0)
        or cuda.cuMemAlloc_v2(ctypes.byref(out), 4)
        or cuda.cuMemsetD32_v2(out, 0, 1)
        or cuda.cuModuleLoadData(ctypes.byref(module), text)
        or cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"probe")
        or cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
        or cuda.cuMemcpyDtoH_v2(ctypes.byref(word), out, 4)
    )
    cuda.cuCtxDestroy_v2(context)
    return f"error {status}" if status else word.value


cuda.cuInit(0)
for form in Path(__file__).with_suffix(".txt").read_text().splitlines():
    if not form.startswith("//") and (result := result_of(form)) != 7:
        print(result, form)
