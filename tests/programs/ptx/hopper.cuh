// What the programs for Hopper share.
#pragma once

#include <cuda.h>
#include <cuda/ptx>

#include <initializer_list>

#include "check.cuh"

namespace ptx = cuda::ptx;

using sizes = std::initializer_list<cuuint64_t>;
using counts = std::initializer_list<cuuint32_t>;

inline CUresult encode(CUtensorMap *map, CUtensorMapDataType type, void *address, sizes size,
                       sizes stride_bytes, counts box,
                       CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE,
                       counts steps = {1, 1, 1, 1, 1}, bool fills_with_nan = false)
{
    decltype(cuTensorMapEncodeTiled) *call;

    CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&call, 12000,
                                           cudaEnableDefault) == cudaSuccess);
    return call(map, type, size.size(), address, size.begin(), stride_bytes.begin(), box.begin(),
                steps.begin(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                CU_TENSOR_MAP_L2_PROMOTION_NONE, (CUtensorMapFloatOOBfill)fills_with_nan);
}

__device__ inline uint32_t shared_address(const void *pointer)
{
    return __cvta_generic_to_shared(pointer);
}

// The barrier's first phase then ends when that many bytes have come.
__device__ inline void expect_bytes(uint64_t *barrier, uint32_t bytes)
{
    if (threadIdx.x == 0) {
        ptx::mbarrier_init(barrier, 1);
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, barrier,
                                       bytes);
    }
    __syncthreads();
}

__device__ inline void await(uint64_t *barrier, uint32_t parity = 0)
{
    while (!ptx::mbarrier_try_wait_parity(barrier, parity))
        ;
}
