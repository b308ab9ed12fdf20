/* The functions that a kernel can reach, and where their shared variables lie. */
#pragma once

#include "base/array.h"
#include "simulator/ptx/ptx.h"

struct kernel_layout {
    /* The kernel, then every defined function that it may call, directly or through a pointer. */
    ARRAY(const struct ptx_function *) functions;
    struct map positions;      /* in `functions`, by ptx_function.index */
    struct map shared_offsets; /* by ptx_variable.index */

    /* The system's part comes first. Cooperative groups keep scratch there; other kernels get 0. */
    uint32_t reserved_shared_bytes;
    uint32_t static_shared_bytes;
    uint32_t dynamic_shared_offset; /* where every `.extern .shared name[]` starts */
};

/* Free the layout whether or not this succeeds. */
bool layout_kernel(const struct ptx_module *module, const struct ptx_function *kernel,
                   struct kernel_layout *layout, struct error *err);
void layout_free(struct kernel_layout *layout);

/* UINT32_MAX for a function that the kernel cannot reach. */
uint32_t layout_position(const struct kernel_layout *layout, const struct ptx_function *function);
/* Of a variable that one of the functions names. */
uint32_t layout_shared_offset(const struct kernel_layout *layout,
                              const struct ptx_variable *variable);
