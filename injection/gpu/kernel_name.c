#include "injection/gpu/kernel_name.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"
#include "injection/gpu/deadline.h"
#include "injection/gpu/driver.h"
#include "injection/gpu/teardown.h"
#include "injection/gpu/worker.h"

/* Pieces are aligned, so that none crosses into a page that the name does not reach. */
#define PIECE_BYTES 1024
#define LONGEST_NAME_BYTES MIB
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%."

/* Linux does the reading, and fails where we would fault. */
static bool read_string(const char *address, struct text *text)
{
    pid_t thread = (pid_t)syscall(SYS_gettid); /* the main thread may have ended */

    while (text->length < LONGEST_NAME_BYTES && !text->failed) {
        char piece[PIECE_BYTES + 1] = "";
        size_t wanted = PIECE_BYTES - (uintptr_t)address % PIECE_BYTES;
        struct iovec to = {piece, wanted}, from = {(void *)address, wanted};

        if (process_vm_readv(thread, &to, 1, &from, 1, 0) != (ssize_t)wanted)
            return false;
        text_add(text, piece);
        if (strlen(piece) < wanted)
            return !text->failed;
        address += wanted;
    }
    return false;
}

static char *copy_if_plausible(const char *claimed)
{
    struct text name = {0};

    if (read_string(claimed, &name) && name.length > 0 &&
        strspn(name.data, NAME_LETTERS) == name.length)
        return name.data;
    text_free(&name);
    return NULL;
}

struct question {
    CUfunction handle;
    char *name;
};

/* The handle is a CUfunction or a CUkernel, and each call refuses the other kind. */
static void ask(void *argument)
{
    struct question *question = argument;
    const char *name = NULL;

    if (driver.cuFuncGetName(&name, question->handle) == CUDA_SUCCESS ||
        driver.cuKernelGetName(&name, (CUkernel)question->handle) == CUDA_SUCCESS)
        question->name = name ? strdup(name) : NULL;
}

static void discard(void *question)
{
    free(((struct question *)question)->name);
    free(question);
}

static char *ask_driver(CUcontext context, CUfunction handle)
{
    struct question *question = calloc(1, sizeof *question);
    struct worker_job job = {context, ask, discard, question};

    if (!question)
        return NULL;
    question->handle = handle;
    if (worker_run(&job, deadline_for_wait()) == WORKER_ABANDONED)
        return NULL; /* NOLINT(clang-analyzer-unix.Malloc): the worker frees it */
    char *name = question->name;

    free(question);
    return name;
}

char *kernel_name_find(CUcontext context, CUfunction handle, const char *claimed)
{
    char *name = copy_if_plausible(claimed);

    if (name || !driver.cuFuncGetName || !driver.cuKernelGetName || !teardown_postpone())
        return name;
    name = ask_driver(context, handle);
    teardown_allow();
    return name;
}
