// Built with no -arch, this is compiled by the driver, and must spill as with -arch=sm_90.
#include <cuda_runtime.h>
__global__ void __launch_bounds__(1024,1) heavy(float *p,int n){
 float v[96];
#pragma unroll
 for(int i=0;i<96;i++) v[i]=p[threadIdx.x+i*1024];
 for(int k=0;k<n;k++){
#pragma unroll
  for(int i=0;i<96;i++) v[i]=v[i]*v[(i+37)%96]+1.f;}
#pragma unroll
 for(int i=0;i<96;i++) p[threadIdx.x+i*1024]=v[i];}
int main(){float*p;cudaMalloc(&p,1<<20);cudaMemset(p,0,1<<20);heavy<<<1,1024>>>(p,1);return cudaDeviceSynchronize();}
