#include "tests/fuzz/binary/exercise.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/binary/cubin/lines.h"
#include "analysis/binary/inventory.h"
#include "analysis/binary/names.h"
#include "analysis/binary/occupancy.h"
#include "analysis/binary/scan/regions.h"
#include "base/file.h"
#include "injection/bridge/machine_code.h"

static const char *exercise_kernel(struct cubin *cubin, size_t kernel, struct arena *arena)
{
    struct kernel_record record;
    struct kernel_parameter *parameters;
    struct memory_instructions instructions;
    struct shape_record shape = {0};
    size_t count;

    if (!cubin_find_kernel(cubin, cubin_kernel_name(cubin, kernel), &count) || count > kernel ||
        !cubin_kernel_record(cubin, kernel, arena, &record, NULL))
        abort();
    cubin_kernel_parameters(cubin, kernel, arena, &parameters, &count, NULL);
    cubin_kernel_instructions(cubin, kernel, &instructions);
    occupancy_of_best_shape(&record.figures, cubin_arch(cubin).number, &shape);
    return record.name;
}

static void check_short_names(struct arena *arena, const char **names, size_t count)
{
    enum { WIDTH = 16 };
    const char **shorter = names_shorten(arena, names, count, WIDTH);

    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            if (strlen(shorter[i]) > WIDTH ||
                string_equal(names[i], names[j]) != string_equal(shorter[i], shorter[j]))
                abort();
}

static void check_relocations(const struct sim_machine_code *code,
                              const struct sim_relocatable *part)
{
    for (size_t i = 0; i < part->relocation_count; i++) {
        const struct sim_relocation *relocation = &part->relocations[i];

        if (relocation->offset + sizeof(uint64_t) > part->size ||
            (relocation->variable != SIM_NO_VARIABLE &&
             relocation->variable >= code->variable_count))
            abort();
    }
}

static void exercise_machine_code(const uint8_t *data, size_t size, struct arena *arena)
{
    struct sim_machine_code *code = machine_code_open(data, size, NULL);

    if (!code)
        return;

    const uint64_t *addresses = arena_new(arena, uint64_t, code->variable_count + 1);

    check_relocations(code, &code->bank4);
    for (size_t i = 0; i < code->variable_count; i++) {
        const struct sim_code_variable *variable = &code->variables[i];
        void *value = variable->initial.size ? malloc(variable->info.bytes) : NULL;

        if (value)
            machine_code_initial_value(code, i, addresses, value);
        free(value);
    }
    for (uint32_t i = 0; i < code->section_count; i++) {
        const struct sim_code_section *section = code->section(code, i, NULL);

        if (!section)
            continue;
        check_relocations(code, &section->code);
        check_relocations(code, &section->bank2);
        for (size_t spill = 0; spill < section->spill_count; spill++)
            code->locate(code, i, section->spills[spill]);
    }
    machine_code_close(code);
}

size_t exercise_cubin(const uint8_t *data, size_t size)
{
    struct cubin *cubin = cubin_open(data, size, NULL);
    size_t count = cubin ? cubin_kernel_count(cubin) : 0;
    struct arena arena = {0};
    const char **names = arena_new(&arena, const char *, count + 1);
    struct text ptx = {0};

    cubin_peek_arch((struct bytes){data, size});
    for (size_t i = 0; i < count; i++)
        names[i] = exercise_kernel(cubin, i, &arena);
    check_short_names(&arena, names, count);
    for (size_t i = 0; cubin && i < cubin_ptx_count(cubin); i++)
        cubin_ptx(cubin, i, &ptx);
    text_free(&ptx);
    exercise_machine_code(data, size, &arena);
    arena_free(&arena);
    cubin_close(cubin);
    return count;
}

static void exercise_region(struct bytes bytes)
{
    struct unpacker unpacker = {0};
    struct image image;
    struct image_entry entry;
    struct bytes content;

    for (size_t at = 0; at < bytes.size; at = region_find_fatbin(bytes, at + 1, bytes.size)) {
        if (!image_from_bytes(bytes.data + at, bytes.size - at, &image, NULL))
            continue;
        image_select(&image, ENTRY_CUBIN, 90, &entry);
        for (size_t cursor = 0; image_next(&image, &cursor, &entry, NULL) == IMAGE_ENTRY;)
            image_unpack(&entry, &unpacker, &content, NULL);
    }
    unpacker_free(&unpacker);
}

static size_t exercise_scan(const uint8_t *data, size_t size)
{
    int descriptor = memfd_create("binary", MFD_CLOEXEC);
    char path[32];
    struct inventory inventory;

    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (descriptor < 0 || !file_write_all(descriptor, data, size) ||
        !inventory_take(&inventory, (const char *[]){path}, 1,
                        &(struct inventory_options){.keep = 2}, NULL))
        abort();

    size_t count = inventory.totals.kernels;

    inventory_free(&inventory);
    close(descriptor);
    return count;
}

/* The scan maps its file, where ASan sees no bounds, so its parts also run on the bytes alone. */
size_t exercise_file(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    region_list regions = {0};

    regions_find("input", (struct bytes){data, size}, &arena, &regions);
    array_each (region, &regions)
        exercise_region(region->bytes);
    array_free(&regions);
    arena_free(&arena);
    return exercise_scan(data, size);
}

/* Any position may be relocated, so that every sequence is kept. */
size_t exercise_lines(const uint8_t *data, size_t size)
{
    enum { UNITS = 4, CODE_BYTES = 4096 };
    struct line_relocation *relocations = calloc(size + 1, sizeof *relocations);
    size_t rows = 0;

    for (size_t i = 0; i < size; i++)
        relocations[i] = (struct line_relocation){i, i % UNITS};

    struct line_table *table = line_table_read((struct bytes){data, size}, relocations, size);

    for (uint32_t unit = 0; unit < UNITS; unit++)
        for (uint64_t offset = 0; offset < CODE_BYTES; offset += 64)
            for (const struct line_row *row = line_table_find(table, unit, offset); row;
                 row = line_row_caller(row))
                rows += row->file && strlen(row->file) > 0;
    line_table_free(table);
    free(relocations);
    return rows;
}
