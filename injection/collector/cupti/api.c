#include "injection/collector/cupti/api.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/file.h"

struct cupti_api cupti;

bool cupti_load(const char *path, struct error *err)
{
    /* Never closed: CUPTI's threads may outlive us. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return error_set(err, "%s", dlerror());
    cupti.path = path;
    cupti.has_counters = true;
#define BIND(name) (cupti.name = (__typeof__(name) *)dlsym(library, #name))
#define REQUIRE(name) \
    if (!BIND(name))  \
        return error_set(err, "%s lacks %s", path, #name);
#define WANT(name) cupti.has_counters &= BIND(name) != NULL;
    CUPTI_TRACING_FUNCTIONS(REQUIRE)
    CUPTI_COUNTER_FUNCTIONS(WANT)
#undef WANT
#undef REQUIRE
#undef BIND
    cupti.cuptiGetVersion(&cupti.version);
    return true;
}

/* CUPTI opens these by bare name, and so may get another release's, with which it crashes. */
void cupti_load_counter_libraries(void)
{
    static const char *const names[] = {"libnvperf_target.so", "libnvperf_host.so"};
    struct arena arena = {0};
    char *real_path = realpath(cupti.path, NULL);
    const char *directory = real_path ? path_directory(&arena, real_path) : NULL;

    for (size_t i = 0; directory && i < COUNT_OF(names); i++) {
        const char *path = arena_printf(&arena, "%s/%s", directory, names[i]);

        if (path && file_exists(path))
            dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    free(real_path);
    arena_free(&arena);
}

bool cupti_would_meet_sanitizer(void)
{
    Dl_info interceptor, program;

    if (dlsym(RTLD_DEFAULT, "__interceptor_dlopen"))
        return true;
    /* GCC's -static-libasan hides that name, but dlopen is then the program's own. */
    return dladdr(dlsym(RTLD_DEFAULT, "dlopen"), &interceptor) &&
           dladdr((void *)getauxval(AT_PHDR), &program) &&
           interceptor.dli_fbase == program.dli_fbase;
}
