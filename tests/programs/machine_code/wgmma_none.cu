// All of this kernel's shared reads are wgmma's, so its conflicts are not known to be none.
__global__ void k(float*o){ __shared__ __align__(1024) unsigned s[2048];
  for(int i=threadIdx.x;i<2048;i+=128)s[i]=0; __syncthreads();
  unsigned long long d=(__cvta_generic_to_shared(s)>>4)|(8ull<<16)|(16ull<<32); float a=0,b=0,c=0,e=0;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("wgmma.fence.sync.aligned;\n wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3},%4,%4,1,1,1,0,0;\n"
   "wgmma.commit_group.sync.aligned;\n wgmma.wait_group.sync.aligned 0;":"+f"(a),"+f"(b),"+f"(c),"+f"(e):"l"(d));
#endif
  o[threadIdx.x]=a+b+c+e; }
int main(){float*o;cudaMalloc(&o,512);k<<<1,128>>>(o);return cudaDeviceSynchronize();}
