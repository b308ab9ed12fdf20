/*
 * cuda.h, the same with the headers of CUDA 12.4 to 13. Where those disagree on which version a
 * plain name means, it means the first here, as it does among libcuda's symbols.
 */
#pragma once

#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>

#undef cuCtxCreate
#undef cuDeviceGetUuid
#undef cuEventElapsedTime
#undef cuGraphAddDependencies
#undef cuGraphAddNode
#undef cuGraphGetEdges
#undef cuMemAdvise
#undef cuMemPrefetchAsync

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device);
CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream);

/* From cudaProfiler.h, which toolkits package apart. */
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

/* Marks a parameter that is only a hint, of no use to a simulated device. */
#define UNREAD __attribute__((unused))

struct CUctxCreateParams_st;
