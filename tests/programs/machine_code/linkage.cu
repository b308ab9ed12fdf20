// Reaches every kind of variable and function that a loader must give an address. Prints "right".
#include <cassert>
#include <cstdio>

__constant__ int table[4] = {1, 2, 3, 4};
__constant__ int set_by_host;
__device__ int counter = 7, zeros[100];
__managed__ int total;
__device__ int *to_global = &zeros[5];
__device__ const int *to_constant = &table[1];
__constant__ int *from_constant = &zeros[6];

__device__ __noinline__ int add_counter(int x) { return x + counter; }
__device__ __noinline__ int scale(int x) { return x * table[x & 3]; }
__device__ int (*functions[2])(int) = {add_counter, scale};

struct Base {
    __device__ virtual int value() const { return 100; }
};
struct Derived : Base {
    __device__ int value() const override { return 200; }
};
__device__ Base *object;

__global__ void prepare(bool derived)
{
    object = derived ? new Derived : new Base;
    zeros[5] = 1000;
    zeros[6] = 2000;
}

__global__ void add_up(int x)
{
    assert(zeros[7] == 0);
    total = functions[0](x) + functions[1](x) + object->value() + *to_global + *to_constant +
            *from_constant + set_by_host;
    printf("%s\n", total == 10 + 12 + 200 + 1000 + 2 + 2000 + 30000 ? "right" : "wrong");
}

int main()
{
    const int value = 30000;

    cudaMemcpyToSymbol(set_by_host, &value, sizeof value);
    prepare<<<1, 1>>>(true);
    add_up<<<1, 1>>>(3);
    return cudaDeviceSynchronize() != cudaSuccess || total != 33224;
}
