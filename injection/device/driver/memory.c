#include "injection/device/driver/memory.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "injection/device/driver/backlog.h"

enum {
    ALIGNMENT_BYTES = 512,   /* a GPU's, so that accesses fall into the same sectors */
    LARGE_BYTES = 256 * KIB, /* from here on, pages cost nothing until they are touched */
};

static void *by_range;
static size_t device_bytes_in_use;

struct sim_memory *memory_for_kernels(void)
{
    static struct sim_memory *memory;

    return memory = memory ?: sim_memory_create();
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
    const struct allocation *a = left, *b = right;

    return a->address + a->bytes <= b->address ? -1 : b->address + b->bytes <= a->address;
}

static struct allocation *find_overlap(CUdeviceptr address, size_t bytes)
{
    struct allocation key = {.address = address, .bytes = bytes};
    struct allocation **found = tfind(&key, &by_range, compare_ranges);

    return found ? *found : NULL;
}

struct allocation *allocation_find(CUdeviceptr address)
{
    return find_overlap(address, 1);
}

/* Kernels cannot reach the gap after an allocation, so an overrun faults and hits no neighbour. */
static size_t with_gap(size_t bytes)
{
    return bytes + MIN(MAX(bytes, ALIGNMENT_BYTES), 2 * MIB);
}

static void *take_bytes(size_t bytes)
{
    void *memory;

    if (bytes < LARGE_BYTES)
        return posix_memalign(&memory, ALIGNMENT_BYTES, with_gap(bytes)) == 0
                   ? memset(memory, 0, bytes)
                   : NULL;
    memory = mmap(NULL, with_gap(bytes), PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void give_bytes_back(void *memory, size_t bytes)
{
    if (bytes < LARGE_BYTES)
        free(memory);
    else
        munmap(memory, with_gap(bytes));
}

static void release_allocation(void *object)
{
    struct allocation *allocation = object;

    if (allocation->address == 0)
        return;
    tdelete(allocation, &by_range, compare_ranges);
    sim_memory_unmap(memory_for_kernels(), allocation->address);
    if (allocation->kind == DRIVER_DEVICE)
        device_bytes_in_use -= allocation->bytes;
    if (!allocation->registered)
        give_bytes_back((void *)allocation->address, allocation->bytes);
}

static struct object_kind allocation_kind = {release_allocation};

static struct allocation *publish(void *memory, size_t bytes, enum driver_memory kind,
                                  CUcontext owner)
{
    CUdeviceptr address = (CUdeviceptr)memory;
    struct sim_memory *all = memory_for_kernels();

    if (!all || !(kind == DRIVER_PINNED ? sim_memory_map_pinned : sim_memory_map)(all, address,
                                                                                  memory, bytes))
        return NULL;

    struct allocation *allocation = object_create(&allocation_kind, sizeof *allocation, owner);
    if (allocation) {
        *allocation =
            (struct allocation){allocation->object, address, bytes, kind, context_current()};
        if (tsearch(allocation, &by_range, compare_ranges)) {
            device_bytes_in_use += kind == DRIVER_DEVICE ? bytes : 0;
            return allocation;
        }
        allocation->address = 0;
        object_destroy(allocation);
    }
    sim_memory_unmap(memory_for_kernels(), address);
    return NULL;
}

struct allocation *allocation_create(enum driver_memory kind, size_t bytes, CUcontext owner)
{
    size_t room = device_memory_bytes() - (kind == DRIVER_DEVICE ? device_bytes_in_use : 0);
    void *memory = bytes <= room ? take_bytes(bytes) : NULL;
    struct allocation *allocation = memory ? publish(memory, bytes, kind, owner) : NULL;

    if (memory && !allocation)
        give_bytes_back(memory, bytes);
    return allocation;
}

/* Benchmarks clear a buffer of the size of L2 before each of their thousands of launches. */
void allocation_clear(CUdeviceptr address, size_t bytes)
{
    const struct allocation *allocation = allocation_find(address);
    CUdeviceptr end = address + bytes;
    size_t page = (size_t)getpagesize();
    CUdeviceptr first = ROUND_UP(address, page), last = end / page * page;

    if (bytes >= LARGE_BYTES && allocation && !allocation->registered &&
        madvise((void *)first, last - first, MADV_DONTNEED) == 0) {
        memset((void *)address, 0, first - address);
        memset((void *)last, 0, end - last);
    } else {
        memset((void *)address, 0, bytes);
    }
}

void driver_each_allocation(void (*visit)(void *data, enum driver_memory kind, const void *address,
                                          size_t bytes),
                            void *data)
{
    driver_lock();
    for (struct allocation *each = NULL; (each = object_next(&allocation_kind, each));)
        visit(data, each->kind, (const void *)each->address, each->bytes);
    driver_unlock();
}

CUresult memory_allocate(CUdeviceptr *address, size_t bytes, enum driver_memory kind,
                         unsigned flags)
{
    if (!address || bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;

    struct allocation *allocation = allocation_create(kind, bytes, context_current());
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation->flags = flags;
    return PUT(address, allocation->address);
}

static CUresult allocate_pitched(CUdeviceptr *address, size_t *pitch, size_t width, size_t height)
{
    size_t bytes;

    if (!pitch || width > INT32_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    *pitch = ROUND_UP(width, ALIGNMENT_BYTES);
    if (__builtin_mul_overflow(*pitch, height, &bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return memory_allocate(address, bytes, DRIVER_DEVICE, 0);
}

static CUresult free_start(CUdeviceptr address, bool pinned)
{
    struct allocation *allocation = allocation_find(address);

    if (!allocation || allocation->address != address || allocation->registered ||
        pinned != (allocation->kind == DRIVER_PINNED))
        return CUDA_ERROR_INVALID_VALUE;
    if (allocation->permanent)
        return REQUIRE(allocation->pool);
    object_destroy(allocation);
    return CUDA_SUCCESS;
}

CUresult memory_free(CUdeviceptr address)
{
    return address ? free_start(address, false) : CUDA_SUCCESS;
}

static CUresult register_host(void *memory, size_t bytes, unsigned flags)
{
    if (!memory || bytes == 0 || bytes > UINTPTR_MAX - (uintptr_t)memory)
        return CUDA_ERROR_INVALID_VALUE;
    if (find_overlap((CUdeviceptr)memory, bytes))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;

    struct allocation *allocation = publish(memory, bytes, DRIVER_PINNED, context_current());
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation->registered = true;
    allocation->flags = flags;
    return CUDA_SUCCESS;
}

static CUresult unregister_host(void *memory)
{
    struct allocation *allocation = allocation_find((CUdeviceptr)memory);

    if (!allocation || !allocation->registered || allocation->address != (CUdeviceptr)memory)
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    object_destroy(allocation);
    return CUDA_SUCCESS;
}

static CUresult require_kind(CUdeviceptr address, enum driver_memory kind)
{
    struct allocation *allocation = allocation_find(address);

    return REQUIRE(allocation && allocation->kind == kind);
}

static CUresult get_range(CUdeviceptr *base, size_t *bytes, CUdeviceptr address)
{
    struct allocation *allocation = allocation_find(address);

    if (!allocation)
        return CUDA_ERROR_NOT_FOUND;
    return PUT_IF_ASKED(base, allocation->address) ?: PUT_IF_ASKED(bytes, allocation->bytes);
}

/* A pointer that CUDA does not know has every attribute zero. */
static CUresult get_attribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    static const struct allocation unknown;
    const struct allocation *in = allocation_find(address) ?: &unknown;
    bool known = in != &unknown;
    CUmemorytype type = in->kind == DRIVER_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;

    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return PUT((CUcontext *)value, in->made_in);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return PUT((unsigned *)value, known ? type : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return PUT((CUdeviceptr *)value, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return PUT((CUdeviceptr *)value, known && in->kind != DRIVER_DEVICE ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return PUT((unsigned long long *)value, in->object.id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return PUT((unsigned *)value, in->kind == DRIVER_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return PUT((int *)value, in->made_in ? in->made_in->device : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return PUT((CUdeviceptr *)value, in->address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return PUT((size_t *)value, in->bytes);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return PUT((CUmemoryPool *)value, in->pool);
    default:
        return driver_trouble(CUDA_ERROR_NOT_SUPPORTED, CAUSE_UNSUPPORTED_CALL,
                              "Pointer attribute %d is not simulated.", attribute);
    }
}

static CUresult get_attributes(unsigned count, const CUpointer_attribute *attributes, void **values,
                               CUdeviceptr address)
{
    CUresult result = REQUIRE(attributes && values);

    for (unsigned i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = get_attribute(values[i], attributes[i], address);
    return result;
}

/* Managed memory has only one place to be, so advice about it needs no more than a check. */
#define ADVISE(address, bytes) WITH_CONTEXT(REQUIRE(bytes) ?: require_kind(address, DRIVER_MANAGED))

/* clang-format off */
FORWARD(cuMemAlloc_v2, (CUdeviceptr *address, size_t bytes),
        WITH_CONTEXT(memory_allocate(address, bytes, DRIVER_DEVICE, 0),
                     .arguments = {address, AS_POINTER(bytes)}))
FORWARD(cuMemAllocManaged, (CUdeviceptr *address, size_t bytes, unsigned flags),
        WITH_CONTEXT(memory_allocate(address, bytes, DRIVER_MANAGED, flags),
                     .arguments = {address, AS_POINTER(bytes)}))
FORWARD(cuMemAllocPitch_v2,
        (CUdeviceptr *address, size_t *pitch, size_t width, size_t height, UNREAD unsigned element),
        WITH_CONTEXT(allocate_pitched(address, pitch, width, height),
                     .arguments = {address, pitch, AS_POINTER(width), AS_POINTER(height)}))
FORWARD(cuMemFree_v2, (CUdeviceptr address),
        WITH_IDLE_CONTEXT(memory_free(address) ?: context_synchronize(context_current()),
                          .arguments = {AS_POINTER(address)}))

FORWARD(cuMemAllocHost_v2, (void **memory, size_t bytes),
        WITH_CONTEXT(memory_allocate((CUdeviceptr *)memory, bytes, DRIVER_PINNED, 0),
                     .arguments = {memory, AS_POINTER(bytes)}))
FORWARD(cuMemHostAlloc, (void **memory, size_t bytes, unsigned flags),
        WITH_CONTEXT(memory_allocate((CUdeviceptr *)memory, bytes, DRIVER_PINNED, flags),
                     .arguments = {memory, AS_POINTER(bytes)}))
FORWARD(cuMemFreeHost, (void *memory),
        WITH_IDLE_CONTEXT(free_start((CUdeviceptr)memory, true), .arguments = {memory}))
FORWARD(cuMemHostRegister_v2, (void *memory, size_t bytes, unsigned flags),
        WITH_CONTEXT(register_host(memory, bytes, flags), .arguments = {memory, AS_POINTER(bytes)}))
FORWARD(cuMemHostUnregister, (void *memory),
        WITH_IDLE_CONTEXT(unregister_host(memory), .arguments = {memory}))
FORWARD(cuMemHostGetDevicePointer_v2, (CUdeviceptr *address, void *memory, unsigned flags),
        WITH_CONTEXT(REQUIRE(flags == 0) ?: require_kind((CUdeviceptr)memory, DRIVER_PINNED)
                         ?: PUT(address, (CUdeviceptr)memory)))
FORWARD(cuMemHostGetFlags, (unsigned *flags, void *memory),
        WITH_CONTEXT(require_kind((CUdeviceptr)memory, DRIVER_PINNED)
                         ?: PUT(flags, allocation_find((CUdeviceptr)memory)->flags)))

FORWARD(cuMemGetInfo_v2, (size_t *available, size_t *total),
        WITH_CONTEXT(PUT_IF_ASKED(available, device_memory_bytes() - device_bytes_in_use)
                         ?: PUT_IF_ASKED(total, device_memory_bytes())))
FORWARD(cuMemGetAddressRange_v2, (CUdeviceptr *base, size_t *bytes, CUdeviceptr address),
        WITH_CONTEXT(get_range(base, bytes, address)))
FORWARD(cuPointerGetAttribute, (void *value, CUpointer_attribute attribute, CUdeviceptr address),
        WITH_DRIVER(REQUIRE(allocation_find(address)) ?: get_attribute(value, attribute, address)))
FORWARD(cuPointerGetAttributes,
        (unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address),
        WITH_DRIVER(get_attributes(count, attributes, values, address)))

FORWARD(cuMemAdvise,
        (CUdeviceptr address, size_t bytes, UNREAD CUmem_advise advice, UNREAD CUdevice device),
        ADVISE(address, bytes))
FORWARD(cuMemAdvise_v2,
        (CUdeviceptr address, size_t bytes, UNREAD CUmem_advise advice, UNREAD CUmemLocation to),
        ADVISE(address, bytes))
FORWARD(cuMemPrefetchAsync,
        (CUdeviceptr address, size_t bytes, UNREAD CUdevice device, UNREAD CUstream stream),
        ADVISE(address, bytes))
FORWARD(cuMemPrefetchAsync_v2,
        (CUdeviceptr address, size_t bytes, UNREAD CUmemLocation to, UNREAD unsigned flags,
         UNREAD CUstream stream),
        ADVISE(address, bytes))
FORWARD(cuStreamAttachMemAsync,
        (UNREAD CUstream stream, CUdeviceptr address, UNREAD size_t bytes, UNREAD unsigned flags),
        ADVISE(address, true))
/* clang-format on */
