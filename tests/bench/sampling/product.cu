// One 4096-cubed matrix product. Prints the wall milliseconds of its launch call, and the CPU
// milliseconds that the process takes in the half second from there.
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { N = 4096, TILE = 32, PATCH = 8, WIDE = 128 };

__global__ void direct(const float *a, const float *b, float *c, int n)
{
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__global__ void tiled(const float *a, const float *b, float *c, int n)
{
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int base = 0; base < n; base += TILE) {
        left[y][x] = a[row * n + base + x];
        right[y][x] = b[(base + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

// Each of 256 threads keeps an 8 by 8 patch of the result in registers.
__global__ void patched(const float *a, const float *b, float *c, int n)
{
    __shared__ float left[PATCH][WIDE], right[PATCH][WIDE];
    int top = blockIdx.y * WIDE, side = blockIdx.x * WIDE;
    int y = threadIdx.x / 16 * PATCH, x = threadIdx.x % 16 * PATCH;
    float sum[PATCH][PATCH] = {};
    for (int base = 0; base < n; base += PATCH) {
        for (int i = threadIdx.x; i < PATCH * WIDE; i += 256) {
            left[i % PATCH][i / PATCH] = a[(top + i / PATCH) * n + base + i % PATCH];
            right[i / WIDE][i % WIDE] = b[(base + i / WIDE) * n + side + i % WIDE];
        }
        __syncthreads();
        for (int k = 0; k < PATCH; k++)
            for (int i = 0; i < PATCH; i++)
                for (int j = 0; j < PATCH; j++)
                    sum[i][j] += left[k][y + i] * right[k][x + j];
        __syncthreads();
    }
    for (int i = 0; i < PATCH; i++)
        for (int j = 0; j < PATCH; j++)
            c[(top + y + i) * n + side + x + j] = sum[i][j];
}

__global__ void warm_up() {}

static double now_ms(clockid_t clock)
{
    timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int, char **argv)
{
    float *a, *b, *c;
    cudaMalloc(&a, sizeof(float) * N * N);
    cudaMalloc(&b, sizeof(float) * N * N);
    cudaMalloc(&c, sizeof(float) * N * N);
    warm_up<<<1, 1>>>(); // takes the cost of finding out that counters are denied
    usleep(500000);

    double wall_ms = now_ms(CLOCK_MONOTONIC), cpu_ms = now_ms(CLOCK_PROCESS_CPUTIME_ID);
    if (strcmp(argv[1], "direct") == 0)
        direct<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(a, b, c, N);
    else if (strcmp(argv[1], "tiled") == 0)
        tiled<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(a, b, c, N);
    else
        patched<<<dim3(N / WIDE, N / WIDE), 256>>>(a, b, c, N);
    wall_ms = now_ms(CLOCK_MONOTONIC) - wall_ms;
    usleep(500000);
    printf("%f %f\n", wall_ms, now_ms(CLOCK_PROCESS_CPUTIME_ID) - cpu_ms);
    return cudaDeviceSynchronize();
}
