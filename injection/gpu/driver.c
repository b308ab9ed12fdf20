#include "injection/gpu/driver.h"

#include <dlfcn.h>

struct driver_api driver;

#define SYMBOL_OF(name) #name

bool driver_load(const char *path, struct error *err)
{
    void *library = dlopen(path ? path : "libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    Dl_info place;

    if (!library)
        return error_set(err, "%s", dlerror());
#define BIND(name) driver.name = (__typeof__(name) *)dlsym(library, SYMBOL_OF(name));
    DRIVER_FUNCTIONS(BIND)
    DRIVER_OPTIONAL_FUNCTIONS(BIND)
#undef BIND
#define REQUIRE(name) \
    if (!driver.name) \
        return error_set(err, "the CUDA driver lacks %s", SYMBOL_OF(name));
    DRIVER_FUNCTIONS(REQUIRE)
#undef REQUIRE
    driver.path = dladdr((void *)driver.cuInit, &place) ? place.dli_fname : NULL;
    return true;
}

const char *driver_result_name(CUresult result)
{
    const char *name = NULL;

    driver.cuGetErrorName(result, &name);
    return name ? name : "an unknown CUDA error";
}
