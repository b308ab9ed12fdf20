// Makes the launch that its argument names, which breaks one limit, and prints CUDA's error.
#include <cstdio>
#include <cstdlib>
#include <string>
#include "pressure.h"
__global__ void hungry(float *p, int n) { churn<100>(p, n); }
__global__ void __launch_bounds__(128) bounded() {}
__global__ void plain() {}
int main(int argc, char **argv)
{
    std::string which = argv[1];
    float *p;
    cudaMalloc(&p, 1 << 20);
    if (which == "registers" || which == "two") hungry<<<1, 1024>>>(p, 1);
    if (which == "bounds" || which == "two") bounded<<<1, 256>>>();
    if (which == "threads") plain<<<1, dim3(64, 32)>>>();
    if (which == "empty") plain<<<0, 32>>>();
    if (which == "grid") plain<<<dim3(1, 70000), 32>>>();
    if (which == "opt-in") plain<<<1, 32, 65536>>>();
    if (which == "shared") plain<<<1, 32, 300000>>>();
    if (which == "cooperative") cudaLaunchCooperativeKernel((void *)plain, 100000, 32, nullptr);
    printf("%d\n", cudaGetLastError());
    fflush(stdout);
    if (argc > 2) abort();
}
