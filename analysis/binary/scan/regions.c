#include "analysis/binary/scan/regions.h"

#include <ar.h>

#include "analysis/binary/elf_file.h"
#include "base/text.h"

#define LINKED_SECTION ".nv_fatbin"
#define RELOCATABLE_SECTION "__nv_relfatbin"
#define CLANG_OFFLOAD_SECTION ".llvm.offloading"
#define GCC_OFFLOAD_SECTION ".gnu.offload_funcs"
#define THIN_ARCHIVE_MAGIC "!<thin>\n"

struct finder {
    struct arena *arena;
    region_list *regions;
};

static bool add(struct finder *finder, enum region_kind kind, const char *path, struct bytes bytes)
{
    return array_push(finder->regions, (struct region){kind, path, bytes});
}

static bool add_damage(struct finder *finder, const char *path, struct bytes bytes,
                       const char *problem)
{
    problem = arena_strdup(finder->arena, problem);
    return problem &&
           array_push(finder->regions, (struct region){REGION_DAMAGED, path, bytes, problem});
}

static bool is_image(struct bytes bytes)
{
    struct image image;

    return image_is_fatbin(bytes) ||
           (bytes.size && image_from_bytes(bytes.data, bytes.size, &image, NULL));
}

/* clang's OpenMP puts a header and an entry before each image. Some images are other vendors'. */
static bool add_clang_images(struct finder *finder, const char *path, struct bytes rest)
{
    enum { SIZE_AT = 8, ENTRY_AT = 16, HEADER_BYTES = 32, IMAGE_AT = 24, ENTRY_BYTES = 40 };

    while (rest.size >= HEADER_BYTES && bytes_start(rest, "\x10\xff\x10\xad", 4)) {
        struct bytes binary = bytes_part(rest, 0, load_u64(rest.data + SIZE_AT));
        struct bytes entry = bytes_part(binary, load_u64(rest.data + ENTRY_AT), ENTRY_BYTES);

        if (!entry.size)
            return add_damage(finder, path, rest, "damaged offloading section");

        struct bytes image = bytes_part(binary, load_u64(entry.data + IMAGE_AT),
                                        load_u64(entry.data + IMAGE_AT + sizeof(uint64_t)));
        size_t next = ROUND_UP(binary.size, 8);

        if (is_image(image) && !add(finder, REGION_IMAGES, path, image))
            return false;
        rest = bytes_part(rest, next, rest.size - next);
    }
    return true;
}

/* GCC's OpenMP and OpenACC keep PTX among the program's strings. */
static bool add_gcc_ptx(struct finder *finder, const char *path, struct bytes rest)
{
    static const char preamble[] = "// BEGIN PREAMBLE";
    const uint8_t *end = rest.data + rest.size;

    for (const uint8_t *at = rest.data; (at = memmem(at, end - at, preamble, strlen(preamble)));) {
        struct bytes text = {at, strnlen((const char *)at, end - at)};

        if (is_image(text) && !add(finder, REGION_IMAGES, path, text))
            return false;
        at += text.size;
    }
    return true;
}

static bool add_section(struct finder *finder, const char *path, struct bytes object,
                        const struct elf_section *section, bool is_linked)
{
    bool is_relocatable = string_equal(section->name, RELOCATABLE_SECTION);

    /* A linked program keeps the inputs of its device link, which would count twice. */
    if (is_relocatable && is_linked)
        return true;
    if (is_relocatable || string_equal(section->name, LINKED_SECTION)) {
        if (section->type != SHT_NOBITS && section->content.size != section->size)
            return add_damage(finder, path, object, "truncated: its device code lies past the end");
        return !section->content.size || add(finder, REGION_IMAGES, path, section->content);
    }
    if (string_equal(section->name, CLANG_OFFLOAD_SECTION))
        return add_clang_images(finder, path, section->content);
    /* NVIDIA's libraries, and programs that embed a file, keep fatbins among ordinary data. */
    if (section->type == SHT_PROGBITS && section->content.size &&
        !(section->flags & SHF_EXECINSTR) && !string_starts(section->name, ".debug"))
        return add(finder, REGION_DATA, path, section->content);
    return true;
}

static bool add_host_object(struct finder *finder, const char *path, struct bytes object)
{
    struct elf_file elf;
    struct error err;

    if (!elf_file_read(object, &elf, &err))
        return add_damage(finder, path, object, err.message) &&
               add(finder, REGION_DATA, path, object);

    bool is_linked = elf.header.e_type != ET_REL && elf_file_find(&elf, LINKED_SECTION);
    bool added = elf.section_count || add(finder, REGION_DATA, path, object);

    for (size_t i = 0; added && i < elf.section_count; i++)
        added = add_section(finder, path, object, &elf.sections[i], is_linked);

    const struct elf_section *strings = elf_file_find(&elf, ".rodata");

    if (added && strings && strings->content.size && elf_file_find(&elf, GCC_OFFLOAD_SECTION))
        added = add_gcc_ptx(finder, path, strings->content);
    elf_file_free(&elf);
    return added;
}

static bool add_object(struct finder *finder, const char *path, struct bytes object)
{
    /* CuPy's cache puts a SHA-1 in hexadecimal before each cubin. */
    enum { CHECKSUM_BYTES = 40 };
    struct bytes after_checksum = bytes_part(object, CHECKSUM_BYTES, object.size - CHECKSUM_BYTES);

    if (is_image(object))
        return add(finder, REGION_IMAGES, path, object);
    if (image_is_cubin(after_checksum))
        return add(finder, REGION_IMAGES, path, after_checksum);
    return !bytes_start(object, ELFMAG, SELFMAG) || add_host_object(finder, path, object);
}

static uint64_t read_decimal(const char *field, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size && field[i] >= '0' && field[i] <= '9'; i++)
        value = value * 10 + (field[i] - '0');
    return value;
}

/* "/N" stands for the name at offset N of the member called "//". A slash ends each name. */
static const char *member_path(struct arena *arena, const char *archive,
                               const struct ar_hdr *header, struct bytes long_names)
{
    struct bytes name = {(const uint8_t *)header->ar_name, sizeof header->ar_name};
    uint64_t offset = read_decimal(header->ar_name + 1, sizeof header->ar_name - 1);
    int length = 0;

    if (header->ar_name[0] == '/' && offset < long_names.size)
        name = bytes_part(long_names, offset, MIN(long_names.size - offset, NAME_MAX));
    while ((size_t)length < name.size && name.data[length] != '/')
        length++;
    return arena_printf(arena, "%s(%.*s)", archive, length, (const char *)name.data);
}

static bool add_archive(struct finder *finder, const char *path, struct bytes file)
{
    struct bytes long_names = {0};
    struct ar_hdr header;

    for (uint64_t at = SARMAG; at < file.size;) {
        struct bytes rest = {file.data + at, file.size - at};

        if (rest.size < sizeof header)
            return add_damage(finder, path, rest, "truncated archive");
        memcpy(&header, rest.data, sizeof header);
        if (memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) != 0)
            return add_damage(finder, path, rest, "damaged archive: no member starts here") &&
                   add(finder, REGION_DATA, path, rest);

        uint64_t size = read_decimal(header.ar_size, sizeof header.ar_size);
        struct bytes member = {rest.data + sizeof header, MIN(size, rest.size - sizeof header)};
        const char *name = member_path(finder->arena, path, &header, long_names);

        if (memcmp(header.ar_name, "//", 2) == 0)
            long_names = member;
        else if (!name || !add_object(finder, name, member))
            return false;
        if (member.size < size)
            return add_damage(finder, path, rest, "truncated archive");
        at += sizeof header + ROUND_UP(size, 2);
    }
    return true;
}

bool regions_find(const char *path, struct bytes file, struct arena *arena, region_list *regions)
{
    struct finder finder = {arena, regions};

    if (bytes_start(file, THIN_ARCHIVE_MAGIC, SARMAG))
        return add_damage(&finder, path, file, "a thin archive holds no code; name its members");
    return (bytes_start(file, ARMAG, SARMAG) ? add_archive : add_object)(&finder, path, file);
}

size_t region_find_fatbin(struct bytes bytes, size_t from, size_t to)
{
    /* The magic number's last byte is its rarest, and memchr is the fastest search there is. */
    enum { RARE_BYTE = 0xBA, RARE_OFFSET = 3 };
    size_t end = MIN(to + RARE_OFFSET, bytes.size);

    for (size_t at = from + RARE_OFFSET; at < end; at++) {
        const uint8_t *found = memchr(bytes.data + at, RARE_BYTE, end - at);

        if (!found)
            break;
        at = found - bytes.data;
        if (image_is_fatbin((struct bytes){found - RARE_OFFSET, bytes.size - at + RARE_OFFSET}))
            return at - RARE_OFFSET;
    }
    return to;
}
