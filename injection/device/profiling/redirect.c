/*
 * Turns each copy of NVIDIA's runtime in the process to ours, by writing a jump over its entry
 * points, and cuBLAS likewise. Preloading alone reaches neither a static copy nor one that is used
 * through dlsym.
 *
 * That must happen after a file is loaded, and before its constructors register its kernels. The
 * start-up code of every ELF file calls __gmon_start__ at just that moment, if anyone defines it.
 * So this runs before our own constructors, and uses no heap.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/mman.h>

#include "base/file.h"
#include "injection/device/blas/blas.h"
#include "injection/device/entries.h"
#include "injection/device/runtime/version.h"

#if defined(__x86_64__)

struct __attribute__((packed)) jump {
    uint8_t move_to_rax[2];
    void (*target)(void); /* NULL leaves the function as it is */
    uint8_t go_to_rax[3];
};

static struct jump jump_to(void (*target)(void))
{
    return (struct jump){{0x48, 0xb8}, target, {0xff, 0xe0, 0xcc}};
}

/* A call and a return, so that the target can tell from its return address who was called. */
static struct jump call_to(void (*target)(void))
{
    return (struct jump){{0x48, 0xb8}, target, {0xff, 0xd0, 0xc3}};
}

static struct jump runtime_jump(const char *name)
{
    const struct entry_point *ours =
        strstr(name, "cuda") ? entry_point_find(&runtime_entries, name) : NULL;

    return jump_to(ours ? ours->address : NULL);
}

/* The second return address has left the stack unaligned. */
__attribute__((force_align_arg_pointer)) static int refuse_blas_call(void)
{
    Dl_info place;
    bool named = dladdr(__builtin_return_address(0), &place) && place.dli_sname;

    return blas_refuse(named ? place.dli_sname : "A function of cuBLAS");
}

static struct jump blas_jump(const char *name)
{
    if (!string_starts(name, "cublas") || blas_needs_no_device(name))
        return jump_to(NULL);
    return blas_find(name) ? jump_to(blas_find(name)) : call_to((void (*)(void))refuse_blas_call);
}

enum { FUNCTION_ALIGNMENT = 16, PAGE_BYTES = 4096 };

struct symbols {
    const Elf64_Sym *first, *end;
    const char *names;
    size_t names_bytes;
};

static bool holds(const struct mapped_file *file, uint64_t offset, uint64_t bytes)
{
    return offset <= file->size && bytes <= file->size - offset;
}

/*
 * The full table, or the dynamic one of a stripped file. Empty unless this file is the loaded one.
 */
static struct symbols read_symbols(const struct mapped_file *file,
                                   const struct dl_phdr_info *loaded)
{
    const Elf64_Ehdr *header = (const void *)file->data;
    size_t segments_bytes = loaded->dlpi_phnum * sizeof(Elf64_Phdr);
    struct symbols symbols = {0};

    if (!holds(file, 0, sizeof *header) || !holds(file, header->e_phoff, segments_bytes) ||
        memcmp(file->data + header->e_phoff, loaded->dlpi_phdr, segments_bytes) != 0 ||
        !holds(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return symbols;

    const Elf64_Shdr *sections = (const void *)(file->data + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB && (table->sh_type != SHT_DYNSYM || symbols.first))
            continue;

        const Elf64_Shdr *names = &sections[table->sh_link < header->e_shnum ? table->sh_link : 0];
        if (!holds(file, table->sh_offset, table->sh_size) || names->sh_size == 0 ||
            !holds(file, names->sh_offset, names->sh_size) ||
            file->data[names->sh_offset + names->sh_size - 1] != '\0')
            continue;
        symbols.first = (const void *)(file->data + table->sh_offset);
        symbols.end = symbols.first + table->sh_size / sizeof(Elf64_Sym);
        symbols.names = (const char *)file->data + names->sh_offset;
        symbols.names_bytes = names->sh_size;
    }
    return symbols;
}

/* Empty for anything but a function that the file defines. */
static const char *function_name(const struct symbols *symbols, const Elf64_Sym *symbol)
{
    bool defined = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;

    return defined && symbol->st_name < symbols->names_bytes ? symbols->names + symbol->st_name
                                                             : "";
}

static bool defines(const struct symbols *symbols, const char *name)
{
    for (const Elf64_Sym *symbol = symbols->first; symbol != symbols->end; symbol++)
        if (strcmp(function_name(symbols, symbol), name) == 0)
            return true;
    return false;
}

/* A jump may run on into the padding after a short function. */
static bool has_room(const Elf64_Sym *function)
{
    return function->st_size >= sizeof(struct jump) || function->st_value % FUNCTION_ALIGNMENT == 0;
}

static void redirect_segment(const struct symbols *symbols, uintptr_t base, const Elf64_Phdr *code,
                             struct jump (*jump_for)(const char *name))
{
    uintptr_t start = (base + code->p_vaddr) / PAGE_BYTES * PAGE_BYTES;
    size_t bytes = base + code->p_vaddr + code->p_memsz - start;

    if (mprotect((void *)start, bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return; /* the runtime is refused by name when it calls the driver */
    for (const Elf64_Sym *symbol = symbols->first; symbol != symbols->end; symbol++) {
        struct jump jump = jump_for(function_name(symbols, symbol));

        if (jump.target && has_room(symbol) && symbol->st_value >= code->p_vaddr &&
            symbol->st_value - code->p_vaddr + sizeof(struct jump) <= code->p_memsz)
            *(struct jump *)(base + symbol->st_value) = jump;
    }
    mprotect((void *)start, bytes, PROT_READ | PROT_EXEC | (code->p_flags & PF_W ? PROT_WRITE : 0));
}

static void redirect_code(const struct symbols *symbols, const struct dl_phdr_info *loaded,
                          struct jump (*jump_for)(const char *name))
{
    for (int i = 0; i < loaded->dlpi_phnum; i++)
        if (loaded->dlpi_phdr[i].p_type == PT_LOAD && loaded->dlpi_phdr[i].p_flags & PF_X)
            redirect_segment(symbols, loaded->dlpi_addr, &loaded->dlpi_phdr[i], jump_for);
}

static void redirect_file(const struct dl_phdr_info *loaded)
{
    struct mapped_file file;

    if (!file_map(*loaded->dlpi_name ? loaded->dlpi_name : "/proc/self/exe", &file, NULL))
        return;

    struct symbols symbols = read_symbols(&file, loaded);
    if (defines(&symbols, "__cudaRegisterFatBinaryEnd")) {
        if (defines(&symbols, "cudaThreadSynchronize"))
            runtime_version = defines(&symbols, "cudaGetDeviceProperties_v2") ? 12000 : 11000;
        redirect_code(&symbols, loaded, runtime_jump);
    }
    if (string_starts(path_name(loaded->dlpi_name), "libcublas"))
        redirect_code(&symbols, loaded, blas_jump);
    file_unmap(&file);
}

static bool contains(const struct dl_phdr_info *loaded, uintptr_t address)
{
    for (int i = 0; i < loaded->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &loaded->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD &&
            address - (loaded->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

/*
 * An executable may have a __gmon_start__ of its own, or never look for one. Its turn therefore
 * comes with ours, which is before its constructors too.
 */
static int visit(struct dl_phdr_info *loaded, size_t size, void *caller)
{
    static bool executable_done;
    bool is_executable = *loaded->dlpi_name == '\0';

    (void)size;
    if (is_executable ? !executable_done
                      : contains(loaded, (uintptr_t)caller) && !contains(loaded, (uintptr_t)visit))
        redirect_file(loaded);
    executable_done |= is_executable;
    return 0;
}

EXPORTED void __gmon_start__(void)
{
    int saved_errno = errno;

    dl_iterate_phdr(visit, __builtin_return_address(0));
    errno = saved_errno;
}

#endif
