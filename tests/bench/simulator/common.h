/* What the simulator's benchmarks share. */
#pragma once

#include <err.h>

#include "base/clock.h"
#include "base/file.h"
#include "injection/bridge/machine_code.h"

struct loaded_cubin {
    struct text bytes;
    struct sim_machine_code *code;
    struct sim_module *module;
};

static inline _Noreturn void fail(const char *message)
{
    errx(1, "%s", message);
}

static inline double seconds(clockid_t clock)
{
    return (double)clock_read_ns(clock) / SECOND_NS;
}

static inline struct loaded_cubin cubin_load(const char *path)
{
    struct loaded_cubin cubin = {0};
    struct error err;

    if (!file_read(path, GIB, &cubin.bytes, &err) ||
        !(cubin.code = machine_code_open(cubin.bytes.data, cubin.bytes.length, &err)) ||
        !(cubin.module = sim_module_load_machine_code(cubin.code, &err)))
        fail(err.message);
    return cubin;
}

static inline void cubin_unload(struct loaded_cubin *cubin)
{
    sim_module_free(cubin->module);
    machine_code_close(cubin->code);
    text_free(&cubin->bytes);
}
