/* What the command line and the program's file say about the chance of profiling it. */
#include <elf.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "analysis/system/collect/collect.h"
#include "analysis/system/releases.h"

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && !string_equal(word, *words))
        words++;
    return *words;
}

/* Only wrappers that run their arguments are looked through, so `grep sudo` is not sudo. */
static void add_wrappers(struct facts *facts, const char *const argv[])
{
    const char *const *transparent =
        WORDS("env", "nice", "nohup", "time", "timeout", "taskset", "numactl", "stdbuf", "setsid",
              "mpirun", "mpiexec", "srun", "jsrun");
    const char *const *elsewhere = WORDS(
        "docker", "nvidia-docker", "podman", "podman-hpc", "nerdctl", "apptainer", "singularity",
        "enroot", "shifter", "ch-run", "kubectl", "ssh", "sbatch", "qsub", "bsub", "systemd-run");

    for (const char *const *word = argv; *word; word++) {
        const char *name = path_name(*word);

        if (is_one_of(name, WORDS("sudo", "su", "doas", "pkexec", "runuser"))) {
            facts_set(facts, "command.sudo", name);
            return;
        }
        if (is_one_of(name, elsewhere) || string_starts(*word, "--container-image")) {
            /* An image's address may hold a password. */
            facts_printf(facts, "command.elsewhere", "%.*s", (int)strcspn(*word, "="), *word);
            return;
        }
        if (!is_one_of(path_name(argv[0]), transparent))
            return;
    }
}

static void add_privilege(struct facts *facts, const char *program)
{
    struct stat status;

    if (stat(program, &status) != 0)
        return;
    if (status.st_mode & S_ISUID)
        facts_set(facts, "command.privilege", "is setuid");
    else if (status.st_mode & S_ISGID)
        facts_set(facts, "command.privilege", "is setgid");
    else if (getxattr(program, "security.capability", NULL, 0) > 0)
        facts_set(facts, "command.privilege", "has file capabilities");
}

/* Copies, since a damaged file need not be aligned. */
static bool read_at(const struct mapped_file *file, uint64_t offset, void *into, size_t size)
{
    if (offset > file->size || size > file->size - offset)
        return false;
    memcpy(into, file->data + offset, size);
    return true;
}

static void add_linkage(struct facts *facts, const struct mapped_file *file, const Elf64_Ehdr *elf)
{
    Elf64_Phdr segment;

    for (size_t i = 0; i < elf->e_phnum; i++)
        if (!read_at(file, elf->e_phoff + i * sizeof segment, &segment, sizeof segment) ||
            segment.p_type == PT_INTERP)
            return;
    facts_set(facts, "command.static", "yes");
}

/* The CUDA version that follows `prefix` somewhere in the section, or 0. */
static int version_after(const struct mapped_file *file, const Elf64_Shdr *section,
                         const char *prefix)
{
    const uint8_t *found =
        memmem(file->data + section->sh_offset, section->sh_size, prefix, strlen(prefix));
    char digits[8] = "";

    if (!found ||
        !read_at(file, (size_t)(found - file->data) + strlen(prefix), digits, sizeof digits - 1))
        return 0;
    return release_parse(digits);
}

static void add_section(struct facts *facts, const struct mapped_file *file, const char *name,
                        const Elf64_Shdr *section)
{
    int runtime = 0;

    if (section->sh_offset > file->size || section->sh_size > file->size - section->sh_offset)
        return;
    if (string_equal(name, ".dynstr")) {
        runtime = version_after(file, section, "libcudart.so.");
        if (runtime || memmem(file->data + section->sh_offset, section->sh_size, "libcuda.so", 10))
            facts_set(facts, "command.cuda", "yes");
    } else if (string_equal(name, ".nv_fatbin")) {
        /* A static runtime comes from the toolkit that signed the cubins. */
        runtime = version_after(file, section, "Cuda compilation tools, release ");
        facts_set(facts, "command.cuda", "yes");
    }
    if (runtime && !facts_get(facts, "command.runtime"))
        facts_printf(facts, "command.runtime", "%d", CUDA_MAJOR(runtime));
}

static void add_sections(struct facts *facts, const struct mapped_file *file, const Elf64_Ehdr *elf)
{
    Elf64_Shdr names, section;

    if (!read_at(file, elf->e_shoff + elf->e_shstrndx * sizeof names, &names, sizeof names))
        return;
    for (size_t i = 0; i < elf->e_shnum; i++) {
        char name[sizeof ".nv_fatbin" + 1] = "";

        if (read_at(file, elf->e_shoff + i * sizeof section, &section, sizeof section) &&
            read_at(file, names.sh_offset + section.sh_name, name, sizeof name - 1))
            add_section(facts, file, name, &section);
    }
}

void facts_add_command(struct facts *facts, const char *const argv[], const char *program)
{
    struct mapped_file file;
    Elf64_Ehdr elf;

    add_wrappers(facts, argv);
    if (!program)
        return;
    facts_set(facts, "command.program", program);
    add_privilege(facts, program);
    if (!file_map(program, &file, NULL))
        return;
    if (read_at(&file, 0, &elf, sizeof elf) && memcmp(elf.e_ident, ELFMAG, SELFMAG) == 0 &&
        elf.e_ident[EI_CLASS] == ELFCLASS64) {
        add_linkage(facts, &file, &elf);
        add_sections(facts, &file, &elf);
    }
    file_unmap(&file);
}
