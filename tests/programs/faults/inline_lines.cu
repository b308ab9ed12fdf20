// The four memcpy_async lines of stage() run equally often, so each has the same count;
// and the conflict in `two_callers` is at the call on the line marked BAD, not merely "in get()".
#include <cuda/barrier>
using B=cuda::barrier<cuda::thread_scope_block>;
__device__ void stage(float*s,const float*g,B&b){
  for(unsigned o=0;o<4;o++){ unsigned t=threadIdx.x+o*128;
    cuda::memcpy_async(s+t,    g+t,    cuda::aligned_size_t<4>(4),b);
    cuda::memcpy_async(s+t+32, g+t+32, cuda::aligned_size_t<4>(4),b);
    cuda::memcpy_async(s+t+64, g+t+64, cuda::aligned_size_t<4>(4),b);
    cuda::memcpy_async(s+t+96, g+t+96, cuda::aligned_size_t<4>(4),b);
  }
}
__global__ void copies(const float*g,float*o){ __shared__ float s[512];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ B b; if(!threadIdx.x) init(&b,32); __syncthreads();
  stage(s,g,b); b.arrive_and_wait(); o[threadIdx.x]=s[threadIdx.x]; }
__device__ __forceinline__ float get(const float*p,int i){return p[i];}
__global__ void two_callers(const float*g,float*o){ __shared__ float s[1024];
  for(int i=threadIdx.x;i<1024;i+=32)s[i]=g[i]; __syncthreads();
  float a=get(s,threadIdx.x);
  float b=get(s,threadIdx.x*32); // BAD
  o[threadIdx.x]=a+b; }
int main(){float*a,*b;cudaMalloc(&a,4096);cudaMalloc(&b,4096);copies<<<1,32>>>(a,b);two_callers<<<1,32>>>(a,b);return cudaDeviceSynchronize();}
