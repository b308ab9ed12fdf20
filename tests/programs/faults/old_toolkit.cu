// For a ptxas that marks no spills. `crowded` spills and has no array; `indexed` has an array.
#include "pressure.h"
__global__ void __launch_bounds__(1024) crowded(float *p, int n) { churn<80>(p, n); }
__global__ void indexed(float *p, int n)
{
    float v[64];
    for (int i = 0; i < n; i++) v[i & 63] = p[i];
    p[0] = v[threadIdx.x & 63];
}
