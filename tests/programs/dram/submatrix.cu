// Kernels on a window of a larger, pitched matrix, whose blocks all behave alike.
// Footprints: panel 768 KiB, slice 2 MiB.
__global__ void panel(const float *A, const float *B, float *C, int n, int ld) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y; float s = 0;
    for (int k = 0; k < n; k++) s += A[y * ld + k] * B[k * ld + x];
    C[y * ld + x] = s;
}
// One head of Q and K out of a [tokens][heads*64] tensor, as in attention.
__global__ void slice(const float *Q, const float *K, float *o, int ld) {
    float v = 0;
    for (int r = threadIdx.x / 64; r < 64; r += 4)
        v += Q[(blockIdx.y * 64 + r) * ld + threadIdx.x % 64] * K[(blockIdx.x * 64 + r) * ld + threadIdx.x % 64];
    if (v == 12345.f) o[0] = v;
}
int main() {
    float *a, *b, *c; cudaMalloc(&a, 64 << 20); cudaMalloc(&b, 64 << 20); cudaMalloc(&c, 64 << 20);
    panel<<<dim3(16, 16), dim3(16, 16)>>>(a, b, c, 256, 4096);
    slice<<<dim3(64, 64), 256>>>(a, b, c, 4096);
    return cudaDeviceSynchronize();
}
