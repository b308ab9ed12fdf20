/* Does nothing until the driver or NVTX injects it; only then is the collector loaded. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/installation.h"
#include "injection/preload/collector_entry.h"
#include "schemas/session/environment.h"

static char own_path[PATH_MAX];

static bool find_own_path(void)
{
    Dl_info info;

    return *own_path || (dladdr(own_path, &info) && realpath(info.dli_fname, own_path));
}

/* Without the launcher, being preloaded is the request to be injected. */
__attribute__((constructor)) static void ask_for_injection(void)
{
    int saved_errno = errno;

    if (!getenv(ENV_PARTS) && find_own_path()) {
        setenv(ENV_CUDA_INJECTION, own_path, 0);
        setenv(ENV_NVTX_INJECTION, own_path, 0);
    }
    errno = saved_errno;
}

static void *collector_function(const char *name)
{
    char path[PATH_MAX + sizeof INSTALLED_COLLECTOR];

    if (!find_own_path())
        return NULL;
    snprintf(path, sizeof path, "%.*s%s", (int)(strrchr(own_path, '/') - own_path), own_path,
             strrchr(INSTALLED_COLLECTOR, '/'));
    void *collector = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    return collector ? dlsym(collector, name) : NULL;
}

#define COLLECTOR_FUNCTION(name) (__extension__(__typeof__(name) *) collector_function(#name))

/* Always 1: after a 0 the driver would unload us, and try again at every cuInit. */
EXPORTED int InitializeInjection(void)
{
    int saved_errno = errno;
    void (*inject)(void) = COLLECTOR_FUNCTION(warpstat_collector_inject);

    if (inject) {
        inject();
    } else {
        const char *reason = dlerror();

        dprintf(STDERR_FILENO, "warpstat: this process goes on unrecorded: %s\n",
                reason ? reason : "the installation has moved");
    }
    errno = saved_errno;
    return 1;
}

EXPORTED int InitializeInjectionNvtx2(const void *(*get_export_table)(unsigned id))
{
    int saved_errno = errno;
    __auto_type inject = COLLECTOR_FUNCTION(warpstat_collector_inject_nvtx);
    int result = inject ? inject(get_export_table) : 0;

    errno = saved_errno;
    return result;
}

EXPORTED int InitializeInjectionNvtxExtension(void *module_info)
{
    int saved_errno = errno;
    __auto_type inject = COLLECTOR_FUNCTION(warpstat_collector_inject_nvtx_extension);
    int result = inject ? inject(module_info) : 0;

    errno = saved_errno;
    return result;
}
