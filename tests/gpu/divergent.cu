// Prints which lanes of a warp run together after each kind of divergence, as NAME=MASK MASK...
// CUDA promises none of this, but the simulator's counts of requests depend on it.
#include <cuda_runtime.h>
#include <stdio.h>

constexpr unsigned LANES = 32;

// The stores through `sink` keep the compiler from turning branches into selections.
#define PATTERN(name) __global__ void name(unsigned *masks, volatile unsigned *sink, unsigned four)

static __device__ void spin(volatile unsigned *sink, unsigned rounds)
{
#pragma unroll 1
    for (unsigned i = 0; i < rounds; i++)
        sink[threadIdx.x] += i;
}

static __device__ __noinline__ void spin_in_call(volatile unsigned *sink, unsigned rounds)
{
    spin(sink, rounds);
}

PATTERN(after_if_else)
{
    if (threadIdx.x % four == 0)
        spin(sink, four);
    else
        spin(sink + LANES, 2 * four);
    masks[threadIdx.x] = __activemask();
}

PATTERN(after_uneven_loop)
{
    spin(sink, threadIdx.x % four);
    masks[threadIdx.x] = __activemask();
}

PATTERN(after_continue)
{
#pragma unroll 1
    for (unsigned i = 0; i < four; i++) {
        masks[threadIdx.x] = __activemask();
        if (threadIdx.x % four == i)
            continue;
        spin(sink, i + 1);
    }
}

PATTERN(after_nested_break)
{
#pragma unroll 1
    for (unsigned i = 0; i < four; i++)
#pragma unroll 1
        for (unsigned j = 0; j < four; j++) {
            if (i * four + j == threadIdx.x)
                goto done;
            sink[threadIdx.x] += j;
        }
done:
    masks[threadIdx.x] = __activemask();
}

PATTERN(after_early_return)
{
    if (threadIdx.x % 2) {
        spin(sink, four);
        if (threadIdx.x % four == 1)
            return;
    }
    masks[threadIdx.x] = __activemask();
}

PATTERN(after_call)
{
    if (threadIdx.x >= four)
        spin_in_call(sink, threadIdx.x % four);
    masks[threadIdx.x] = __activemask();
}

static bool show(const char *name, void (*kernel)(unsigned *, volatile unsigned *, unsigned))
{
    unsigned masks[LANES], *memory, shown = 0;

    if (cudaMalloc(&memory, 3 * sizeof masks) || cudaMemset(memory, 0, 3 * sizeof masks))
        return false;
    kernel<<<1, LANES>>>(memory, memory + LANES, 4);
    if (cudaGetLastError() || cudaMemcpy(masks, memory, sizeof masks, cudaMemcpyDeviceToHost))
        return false;
    printf("%s=", name);
    for (unsigned mask : masks) {
        if (mask & ~shown)
            printf("%s%08x", shown ? " " : "", mask);
        shown |= mask;
    }
    putchar('\n');
    return true;
}

#define SHOW(kernel) show(#kernel, kernel)

int main()
{
    bool ran = SHOW(after_if_else) && SHOW(after_uneven_loop) && SHOW(after_continue) &&
               SHOW(after_nested_break) && SHOW(after_early_return) && SHOW(after_call);

    return ran ? 0 : 2;
}
