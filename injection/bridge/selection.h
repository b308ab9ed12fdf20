/* Picks from an image the code that a device would load. */
#pragma once

#include "analysis/binary/arch.h"
#include "base/array.h"
#include "base/error.h"
#include "base/text.h"

/* Zeroed, it is empty. */
struct selection {
    struct text cubin;      /* empty if none suits */
    struct text ptx;        /* that of each file that was linked, in turn; empty if none suits */
    ARRAY(size_t) ptx_ends; /* where each file's ends */
    struct arch ptx_arch;
    unsigned oldest_ptx; /* of all in the image, suitable or not; 0 without any */
};

/*
 * `pointer` is what a program gives CUDA's loaders: a fatbin, its wrapper, a cubin or PTX. Copies
 * what suits an sm_`device`. False for a damaged image. Free the selection either way.
 */
bool selection_take(struct selection *selection, const void *pointer, unsigned device,
                    struct error *err);
bool selection_copy_ptx(struct selection *copy, const struct selection *selection,
                        struct error *err);
void selection_free(struct selection *selection);

/* The device on which an image shows the most: 86 for one built with -arch=sm_86; 0 if damaged. */
unsigned selection_best_device(const void *pointer);
/* Whether the image has cubins for several generations of GPU, the device's among them. */
bool selection_is_portable(const void *pointer, unsigned device);
