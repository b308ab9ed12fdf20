// A warp spans two rows, so the store needs a pitch of 16 mod 32, which the load cannot have.
// No pitch works; a swizzle does (flip<16, true>).
template <int Pitch, bool Swizzle = false> __global__ void flip(float *p)
{
    __shared__ float tile[16][Pitch];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][Swizzle ? x ^ (y & 14) : x] = p[y * 16 + x];
    __syncthreads();
    p[y * 16 + x] = tile[x][Swizzle ? y ^ (x & 14) : y];
}
int main()
{
    float *p;
    dim3 block(16, 16);
    cudaMalloc(&p, 1024);
    flip<16><<<1, block>>>(p), flip<17><<<1, block>>>(p), flip<18><<<1, block>>>(p);
    flip<16, true><<<1, block>>>(p);
    return cudaDeviceSynchronize();
}
