/* Who wrote a kernel, and in what language. Advice has to be something that its reader can do. */
#pragma once

#include "analysis/profile/variant.h"

enum author {
    AUTHOR_CUDA,
    AUTHOR_NUMBA,
    AUTHOR_TRITON,  /* whose compiler chooses the layouts */
    AUTHOR_LIBRARY, /* or a generator, such as torch.compile */
    AUTHOR_COUNT
};

/* Of the code at `site`, which may be NULL: a library's kernel may call the user's functions. */
enum author author_of(const struct variant *variant, const struct site_record *site);
