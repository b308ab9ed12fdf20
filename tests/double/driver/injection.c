/* Loads the tool as NVIDIA's driver does, and tells its calls from the program's. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "tests/double/driver/parts.h"

static char directory[PATH_MAX];
static atomic_bool has_directory;

static bool resolve_directory(const char *file, char *resolved)
{
    if (!realpath(file, resolved))
        return false;
    *strrchr(resolved, '/') = '\0';
    return true;
}

/* Its caller holds a lock. */
void injection_run(void)
{
    static bool injected;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path && !injected ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;

    if (!library)
        return;
    if (!has_directory)
        has_directory = resolve_directory(path, directory);

    int (*start)(void) = (int (*)(void))dlsym(library, "InitializeInjection");

    injected = start && start();
    journal("injected %d", injected);
    if (!injected)
        dlclose(library);
}

struct search {
    uintptr_t address;
    bool in_tool;
};

static int search_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct search *search = argument;
    char resolved[PATH_MAX];

    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD &&
            search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            search->in_tool =
                resolve_directory(object->dlpi_name, resolved) && string_equal(resolved, directory);
            return 1;
        }
    }
    return 0;
}

bool double_is_tool(const void *code)
{
    static __thread struct search recent[61];
    struct search *search = &recent[(uintptr_t)code % COUNT_OF(recent)];

    if (!has_directory)
        return false;
    if (search->address != (uintptr_t)code) {
        *search = (struct search){(uintptr_t)code};
        dl_iterate_phdr(search_object, search);
    }
    return search->in_tool;
}
