// What the cases do on the host. Each exits with 0 if it is correct, 1 for a wrong result, and 2 for
// a CUDA error.
#pragma once

#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

template <class T> static T *upload(const std::vector<T> &host)
{
    T *device = nullptr;
    size_t bytes = host.size() * sizeof(T);
    if (cudaMalloc((void **)&device, bytes) != cudaSuccess ||
        cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice) != cudaSuccess)
        exit(2);
    return device;
}

template <class T> static void download(std::vector<T> &host, const T *device)
{
    if (cudaGetLastError() != cudaSuccess ||
        cudaMemcpy(host.data(), device, host.size() * sizeof(T), cudaMemcpyDeviceToHost) != cudaSuccess)
        exit(2);
}

// Whole numbers 0 to 7, so every floating-point sum of a case is exact.
template <class T> static std::vector<T> pattern(size_t count, unsigned seed)
{
    std::vector<T> values(count);
    for (T &value : values) {
        seed = seed * 1664525u + 1013904223u;
        value = T(seed >> 29);
    }
    return values;
}
