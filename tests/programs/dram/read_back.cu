// write_then_read reads back what it has just written, so DRAM gives it only the 1 MiB of `in`.
// row_twice reads its own row twice, microseconds apart, so it rereads nothing from DRAM.
__global__ void write_then_read(const float*in,float*out){
  int i=blockIdx.x*256+threadIdx.x; out[i]=in[i]; __syncthreads(); float v=out[i^1]; __syncthreads(); out[i]=v*2; }
__global__ void row_twice(const float*in,float*out){
  int i=blockIdx.x*256+threadIdx.x; float a=in[i]; __syncthreads(); out[i]=a+in[i^32]; }
int main(){float*a,*b;cudaMalloc(&a,16<<20);cudaMalloc(&b,16<<20);
 write_then_read<<<1024,256>>>(a,b); row_twice<<<16384,256>>>(a,b); return cudaDeviceSynchronize();}
