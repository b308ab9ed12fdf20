// Each takes one buffer of words. test_machine_code.c has their answers.
#include <cassert>
#include <cstdio>

#define KERNEL extern "C" __global__ void

// A lock that the lanes of one warp take in turn.
KERNEL lock(int *words)
{
    while (atomicCAS(words, 0, 1))
        ;
    __threadfence();
    ((volatile int *)words)[1] += 1;
    __threadfence();
    atomicExch(words, 0);
}

// Each lane waits in shared memory for the one above it.
KERNEL relay(int *words)
{
    __shared__ volatile int turn;
    turn = 31;
    __syncthreads();
    while (turn != threadIdx.x)
        ;
    words[threadIdx.x] = atomicAdd(words + 32, 1);
    turn = threadIdx.x - 1;
}

// The two halves of a warp exchange values from different instructions.
KERNEL apart(int *words)
{
    int value = threadIdx.x;
    if (value % 2) {
        words[32 + value] = 1;
        value = 3 * __shfl_xor_sync(~0U, value, 1);
    } else {
        value = 100 + __shfl_xor_sync(~0U, 2 * value, 1);
        atomicAdd(words + 64, 1);
    }
    words[threadIdx.x] = value;
}

// Lanes leave two loops at once, and are together again for one store.
KERNEL leave(int *words)
{
    int sum = 0;
    for (int i = 0; i < words[32] + 4; i++)
        for (int k = 0; k < words[33] + threadIdx.x % 3 + 1; k++) {
            if (words[34 + k] + 4 * i + k >= threadIdx.x)
                goto done;
            sum++;
        }
done:
    words[threadIdx.x] = sum + __popc(__activemask());
}

__device__ __noinline__ int descend(int depth)
{
    volatile int frame[16];
    frame[depth % 16] = depth;
    return depth ? descend(depth - 1) + frame[depth % 16] : 0;
}

KERNEL recurse(int *words) { words[threadIdx.x] = descend(words[32] + threadIdx.x); }

__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int negative(int x) { return -x; }

KERNEL point(int *words)
{
    int (*volatile function)(int) = threadIdx.x % 2 ? twice : negative;
    words[threadIdx.x] = function(threadIdx.x);
}

KERNEL speak(int *words)
{
    if (threadIdx.x == 3)
        printf("%d %s\n", words[0], "words");
    assert(words[1] == 0);
}

// Its registers hold sums of loaded floats first, and guarded addresses later.
KERNEL reuse(float *words)
{
    float sums[8] = {};
    for (int i = 0; i < 4; i++)
        for (int k = 0; k < 8; k++)
            sums[k] += words[threadIdx.x + i] * words[k + 8 * i];
    for (int k = 0; k < 8; k++)
        if (threadIdx.x + k < 20)
            words[(threadIdx.x * 5 + k * (threadIdx.x + 3)) % 100] = sums[k];
}

__device__ __noinline__ int *first_of(int *const *pointers) { return *pointers; }

KERNEL point_at_parameter(int *const __grid_constant__ words) { first_of(&words)[threadIdx.x] = 7; }
