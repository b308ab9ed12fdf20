/* What the compiler made of each kernel, read from a cubin. */
#pragma once

#include "analysis/binary/image.h"
#include "base/arena.h"
#include "base/text.h"
#include "schemas/tables/record.h"

struct cubin;

/*
 * Borrows the bytes until cubin_close, and never writes to them. NULL on failure.
 * One cubin serves one thread at a time; different cubins need no lock.
 */
struct cubin *cubin_open(const void *data, size_t size, struct error *err);
/* Accepts NULL. */
void cubin_close(struct cubin *cubin);

struct arch cubin_arch(const struct cubin *cubin);
/* The same without opening it. Its number is 0 unless the bytes begin as a cubin does. */
struct arch cubin_peek_arch(struct bytes bytes);

/* Kernels are numbered from 0. Names are mangled, and live as long as the cubin's bytes. */
size_t cubin_kernel_count(const struct cubin *cubin);
const char *cubin_kernel_name(const struct cubin *cubin, size_t kernel);
bool cubin_find_kernel(struct cubin *cubin, const char *mangled_name, size_t *kernel);

/* What a launch of the kernel needs. Cheap: no instruction is read. */
struct kernel_resources {
    uint32_t registers;
    uint32_t frame_bytes;
    uint32_t stack_bytes;    /* with callees; the frame alone where stack_is_partial */
    bool stack_is_partial;   /* recursion, or code that is not linked yet */
    uint32_t shared_bytes;   /* static, without the driver's reserve */
    uint32_t constant_bytes; /* the __constant__ variables of the whole cubin */
    uint32_t parameter_bytes;
    uint32_t barriers;
    uint32_t register_cap;      /* 0 when there is none */
    uint32_t max_block_threads; /* from launch bounds; 0 when there are none */
    uint32_t required_block[3]; /* zeros when any shape will do */
    uint32_t cluster[3];
};

struct kernel_resources cubin_kernel_resources(const struct cubin *cubin, size_t kernel);

struct kernel_parameter {
    uint32_t offset, size;
};

/* In the order of declaration, allocated in `arena`. */
bool cubin_kernel_parameters(const struct cubin *cubin, size_t kernel, struct arena *arena,
                             struct kernel_parameter **parameters, size_t *count,
                             struct error *err);

enum memory_operation {
    MEMORY_LOCAL_LOAD,
    MEMORY_LOCAL_STORE,
    MEMORY_SHARED_LOAD,
    MEMORY_SHARED_STORE,
    MEMORY_GLOBAL_LOAD,
    MEMORY_GLOBAL_STORE,
    MEMORY_GENERIC_LOAD,
    MEMORY_GENERIC_STORE,
    MEMORY_MATRIX_LOAD,  /* LDSM, at 4 bytes for each matrix */
    MEMORY_MATRIX_STORE, /* STSM */
    MEMORY_ASYNC_COPY,   /* LDGSTS */
    MEMORY_OPERATION_COUNT,
};

/* "local_load" and so on. */
extern const char *const memory_operation_keys[MEMORY_OPERATION_COUNT];

#define MEMORY_WIDTH_COUNT 6

/* Instructions in the code, not executions: count[operation][w] move 1 << w bytes a thread. */
struct memory_instructions {
    uint32_t count[MEMORY_OPERATION_COUNT][MEMORY_WIDTH_COUNT];
};

/*
 * Callees included. False before sm_70, whose instructions are not decoded, or when memory runs
 * out.
 */
bool cubin_kernel_instructions(struct cubin *cubin, size_t kernel,
                               struct memory_instructions *instructions);

/* What a kernel may do to shared memory besides loading and storing. True where in doubt. */
struct shared_use {
    bool atomics, async_copies;
};

struct shared_use cubin_kernel_shared_use(struct cubin *cubin, size_t kernel);

/*
 * The compiled figures but for occupancy and spills in loops: enough to rank kernels,
 * at a fraction of a record's cost. False when memory runs out.
 */
bool cubin_kernel_figures(struct cubin *cubin, size_t kernel, struct figures *figures);

/* Equal for equal machine code, callees included. 0 when memory runs out. */
uint64_t cubin_kernel_hash(struct cubin *cubin, size_t kernel);

/*
 * Fills the record's names, architecture, code hash, compiled figures and spill sites, all but
 * occupancy. Whatever it points to is in `arena`, and outlives the cubin. Sites are largest first;
 * SITE_LOCAL_LOAD and SITE_LOCAL_STORE are the local accesses that are not known to be spills.
 */
bool cubin_kernel_record(struct cubin *cubin, size_t kernel, struct arena *arena,
                         struct kernel_record *record, struct error *err);

/* The PTX that -lineinfo and -G embed: one unit for each file that was linked, or none. */
size_t cubin_ptx_count(const struct cubin *cubin);
void cubin_ptx(const struct cubin *cubin, size_t unit, struct text *into);
