// Fails its own check at once after five launches, all of which belong in the profile.
#include <cassert>

__global__ void increment(int *count) { ++*count; }

int main()
{
    int *count;
    cudaMallocManaged(&count, sizeof *count);
    *count = 0;
    for (int i = 0; i < 5; i++)
        increment<<<1, 1>>>(count);
    cudaDeviceSynchronize();
    assert(*count == 6);
}
