// Every operation on an mbarrier, and bytes that hold a phase open.
#include <cuda/barrier>

#include "hopper.cuh"

constexpr int THREADS = 64, ROUNDS = 7;

__global__ void step_through_phases(int *seen)
{
    __shared__ uint64_t barrier;
    uint32_t address = shared_address(&barrier), pending;

    ptx::mbarrier_init(&barrier, 5);
    uint64_t token = ptx::mbarrier_arrive_no_complete(&barrier, 2);
    asm("mbarrier.pending_count.b64 %0, %1;" : "=r"(pending) : "l"(token));
    *seen++ = pending;
    asm volatile("mbarrier.arrive_drop.shared.b64 _, [%0], 2;" ::"r"(address) : "memory");
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &barrier, 48);
    *seen++ = ptx::mbarrier_test_wait(&barrier, token);
    asm volatile("mbarrier.complete_tx.shared.b64 [%0], 48;" ::"r"(address) : "memory");
    *seen++ = ptx::mbarrier_test_wait(&barrier, token);
    ptx::mbarrier_arrive(&barrier, 2);
    *seen++ = ptx::mbarrier_test_wait_parity(&barrier, 1);
    asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(address) : "memory");
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address) : "memory");
    await(&barrier, 1);
    *seen++ = ptx::mbarrier_test_wait_parity(&barrier, 0);
}

static void phases()
{
    int *seen = managed<int>(5);

    step_through_phases<<<1, 1>>>(seen);
    finish();
    CHECK(seen[0] == 5 && !seen[1] && seen[2] && !seen[3] && !seen[4]);
}

#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void pass_round(int *out)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ int cells[THREADS];
    int value = threadIdx.x;

    if (threadIdx.x == 0)
        init(&barrier, THREADS);
    __syncthreads();
    for (int round = 0; round < ROUNDS; round++) {
        cells[threadIdx.x] = value;
        barrier.arrive_and_wait();
        value = cells[(threadIdx.x + 5) % THREADS];
        barrier.arrive_and_wait();
    }
    out[threadIdx.x] = value;
}

static void waits()
{
    int *out = managed<int>(THREADS);

    pass_round<<<1, THREADS>>>(out);
    finish();
    for (int id = 0; id < THREADS; id++)
        CHECK(out[id] == (id + 5 * ROUNDS) % THREADS);
}

// Nothing holds the first warp back for the second, but a GPU's copies are slow enough.
__global__ void watch_copies(const int *in, int *seen)
{
    __shared__ alignas(16) int cells[4];
    __shared__ uint64_t barrier;

    if (threadIdx.x == 0)
        ptx::mbarrier_init(&barrier, 1);
    __syncthreads();
#pragma unroll 1
    for (int round = 0; round < 6; round++) {
        if (threadIdx.x == 0) {
            ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                           &barrier, sizeof cells);
            ptx::cp_async_bulk(ptx::space_shared, ptx::space_global, cells, in, sizeof cells,
                               &barrier);
        }
        await(&barrier, round % 2);
        seen[threadIdx.x]++;
    }
}

static void onlookers()
{
    int *seen = managed<int>(THREADS);

    watch_copies<<<1, THREADS>>>(managed<int>(4), seen);
    finish();
    CHECK(seen[THREADS - 1] == 6);
}

int main()
{
    RUN(phases);
    RUN(waits);
    RUN(onlookers);
}
