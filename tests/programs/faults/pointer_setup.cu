// With -maxrregcount=64, `apply` spills in its callee. The others only store the callee's address.
#include <cstdio>
#include "pressure.h"
typedef void (*Step)(float *);
__device__ void costly(float *p) { churn<90>(p, (int)p[0]); }
__device__ __noinline__ float cheap(float x) { return x * x; }
__global__ void choose(Step *slot) { *slot = costly; }
__global__ void pick_and_call(Step *slot, float *p) { *slot = costly, *p = cheap(*p); }
__global__ void pick_and_print(Step *slot) { *slot = costly, printf("picked\n"); }
__global__ void apply(Step *slot, float *p) { (*slot)(p); }
