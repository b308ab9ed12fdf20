/*
 * Copies of the cubins that the driver has loaded, those that it compiled included. Few of their
 * kernels ever run, so they are read only when one does, by which time the module may be gone.
 * Thread-safe.
 */
#pragma once

#include "analysis/binary/bytes.h"
#include "base/array.h"

/* Equal bytes share one copy, which lives for good. */
struct kept_cubin;

/* Copies the cubin, if it holds a kernel. `origin` is as in origins.h. */
void cubins_add(const void *bytes, size_t size, uint32_t context_id, uint32_t origin);

/* Changes whenever a cubin is added, and with it perhaps what a bare name means. */
uint32_t cubins_count(void);

typedef ARRAY(const struct kept_cubin *) cubin_list;

/* How surely a cubin is the one behind a handle. */
enum likeness { OTHER_ORIGIN, PERHAPS_ORIGIN, SAME_ORIGIN };

/*
 * Lists those of the cubins with such a kernel that are likeliest to be the one behind a handle.
 * Those of other contexts come last, and count as OTHER_ORIGIN.
 */
enum likeness cubins_find(const char *mangled_name, uint32_t context_id, uint32_t origin,
                          cubin_list *found);

struct bytes cubins_bytes(const struct kept_cubin *kept);
