// Kernels that wait for a write. The argument names who makes it; on a GPU, the last two cases hang.
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>
#include <unistd.h>
#define CHECK(condition) ((condition) ? (void)0 : (void)printf("line %d failed\n", __LINE__))

__global__ void consumer(volatile int *flag, int *out)
{
    while (!*flag) continue; // the wait
    *out = *flag;
}
__global__ void producer(volatile int *flag, int value) { *flag = value; }
__global__ void twice(int *out) { *out *= 2; }
__global__ void player(int *ball, int side)
{
    for (int turn = side; turn < 20; turn += 2)
        while (atomicCAS(ball, turn, turn + 1) != turn) continue;
}
__global__ void counting(volatile int *flag, int *out)
{
    int polls = 1;
    while (!*flag) polls++, __nanosleep(polls & 255);
    *out = polls > 0 ? 7 : 0;
}
__global__ void server(volatile int *request, volatile int *answer)
{
    for (int i = 1; i <= 3; i++) {
        while (*request != i) continue;
        *answer = 10 * i;
    }
}

int main(int, char **argv)
{
    std::string writer = argv[1];
    int *flag, *out, result = 0;
    cudaStream_t a, b, c;
    cudaEvent_t event;
    cudaMallocHost(&flag, 4), cudaMallocHost(&out, 4), cudaEventCreate(&event);
    cudaStreamCreate(&a), cudaStreamCreate(&b), cudaStreamCreate(&c);
    *flag = *out = 0;

    if (writer == "kernel") { // and what follows the waiting kernel keeps its order
        int *doomed;
        cudaMallocAsync(&doomed, 4, a);
        consumer<<<40, 64, 0, a>>>(flag, out);
        twice<<<1, 1, 0, a>>>(out), twice<<<1, 1, 0, a>>>(doomed);
        cudaFreeAsync(doomed, a);
        cudaEventRecord(event, a), cudaStreamWaitEvent(c, event);
        cudaLaunchHostFunc(c, [](void *out) { *(int *)out += 1; }, out);
        CHECK(cudaStreamQuery(c) == cudaErrorNotReady && cudaEventQuery(event) == cudaErrorNotReady);
        producer<<<1, 1, 0, b>>>(flag, 3);
        cudaMemcpy(&result, out, 4, cudaMemcpyDefault);
        CHECK(result == 7);
    } else if (writer == "each-other") {
        player<<<1, 1, 0, a>>>(out, 1), player<<<1, 1, 0, b>>>(out, 0);
        cudaStreamSynchronize(a);
        CHECK(*out == 20);
    } else if (writer == "copy") {
        counting<<<1, 32, 0, a>>>(flag, out);
        cudaMemsetAsync(flag, 1, 4, b), cudaStreamSynchronize(a);
        CHECK(*out == 7);
    } else if (writer == "host") { // which makes no call while it waits for each answer
        server<<<1, 1>>>(flag, out);
        for (int i = 1; i <= 3; i++)
            for (*(volatile int *)flag = i; *(volatile int *)out != 10 * i;) continue;
    } else if (writer == "thread") {
        consumer<<<1, 1, 0, a>>>(flag, out);
        std::thread other([&] { producer<<<1, 1, 0, b>>>(flag, 5); });
        cudaDeviceSynchronize(), other.join();
        CHECK(*out == 5);
    } else if (writer == "graph") {
        cudaGraph_t graph;
        cudaGraphExec_t exec;
        cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
        cudaEventRecord(event, a), cudaStreamWaitEvent(b, event);
        consumer<<<1, 1, 0, a>>>(flag, out), producer<<<1, 1, 0, b>>>(flag, 4);
        cudaEventRecord(event, b), cudaStreamWaitEvent(a, event);
        twice<<<1, 1, 0, a>>>(out);
        cudaStreamEndCapture(a, &graph), cudaGraphInstantiate(&exec, graph);
        cudaGraphLaunch(exec, a), cudaStreamSynchronize(a);
        CHECK(*out == 8);
    } else if (writer == "interrupt") { // which the program catches, as Python does
        signal(SIGINT, [](int) {});
        counting<<<1, 32, 0, a>>>(flag, out);
        std::thread([] { for (;;) raise(SIGINT), usleep(100000); }).detach();
    } else { // the writer stands behind the reader
        consumer<<<1, 1, 0, a>>>(flag, out), producer<<<1, 1, 0, a>>>(flag, 1);
        if (writer == "exit") return 0;
    }
    printf("done %d\n", cudaDeviceSynchronize());
}
