/*
 * Which image each kernel handle came from, learned by watching the program load its code. Names
 * play no part: two modules may hold different kernels of one name. Thread-safe.
 */
#pragma once

#include <cuda.h>
#include <stdatomic.h>

#include "analysis/binary/image.h"
#include "schemas/tables/cause.h"

/* Images that the program may free are copied, up to this much at any one time. */
#define IMAGES_COPY_LIMIT_BYTES (64 * MIB)

struct loaded_image {
    uint32_t origin;   /* never reused, as handles are */
    CUcontext context; /* of a module */
    CUmodule module;   /* one of these two is set */
    CUlibrary library;
    enum cause absent; /* why `image` is empty, or CAUSE_NONE */
    struct image image;
    const void *pointer; /* to the image, or to the wrapper that lists what was linked into it */

    atomic_uint references;
    atomic_bool is_unloaded;
    void *copy;         /* NULL where `image` lies in one of the program's own files */
    uint64_t head_hash; /* tells whether it still does */
};

/* A module in its context, or else a library. */
struct image_owner {
    CUcontext context;
    CUmodule module;
    CUlibrary library;
};

/* Call these once the owner has its origin. They make no driver call. */
void images_add_pointer(struct image_owner owner, const void *pointer);
void images_add_file(struct image_owner owner, const char *path);

/* For a module or library that is about to be unloaded. */
void images_forget(const void *handle);
/* A context takes its modules with it. */
void images_forget_context(CUcontext context);

/* For a function, kernel, module or library. NULL if unknown; otherwise release it. */
struct loaded_image *images_find(const void *handle);
/* Accepts NULL. */
void images_release(struct loaded_image *loaded);

/*
 * False once the library that held the image may have been closed. Either way, call
 * images_give_back soon: until then, the program cannot unload code.
 */
bool images_borrow(const struct loaded_image *loaded);
void images_give_back(void);
