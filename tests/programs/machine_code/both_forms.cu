// A surface makes one kernel run as PTX. It shares its variables with one that runs as machine code.
#include <cstdio>

__constant__ int step;
__device__ int counter = 1;

__global__ void plain() { counter = counter * 10 + step; }

__global__ void with_surface(cudaSurfaceObject_t surface)
{
    counter = counter * 10 + step;
    if (surface)
        surf1Dwrite(counter, surface, 0);
}

int main()
{
    int result;

    for (int digit = 2; digit <= 5; digit++) {
        cudaMemcpyToSymbol(step, &digit, sizeof digit);
        if (digit % 2)
            with_surface<<<1, 1>>>(0);
        else
            plain<<<1, 1>>>();
    }
    cudaMemcpyFromSymbol(&result, counter, sizeof result);
    printf("%d\n", result);
}
