// A branch and a loop that end in one EXIT and make no call, so that copies can be laid end to end.
__global__ void step(float *data, unsigned *indices)
{
    unsigned at = indices[threadIdx.x];
    float sum = data[threadIdx.x];

    if (data[at] > sum)
        for (unsigned i = 0; i < at % 8; i++)
            data[at + 32 * i] += sum *= data[i];
    indices[threadIdx.x] = at * 2654435761U;
}
