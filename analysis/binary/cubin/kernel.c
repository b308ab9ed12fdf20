/* What a cubin states outright about a kernel: its name, resources, parameters and PTX. */
#include "analysis/binary/cubin/attributes.h"
#include "analysis/binary/cubin/internal.h"

#define PTX_SECTION ".nv_debug_ptx_txt"
/* From sm_90, linked code counts the driver's reserve in its own shared memory. */
#define FIRST_ARCH_WITH_RESERVE_INSIDE 90
#define SHARED_RESERVE_BYTES 1024U

size_t cubin_kernel_count(const struct cubin *cubin)
{
    return cubin->kernels.count;
}

const char *cubin_kernel_name(const struct cubin *cubin, size_t kernel)
{
    return cubin_kernel(cubin, kernel)->name;
}

bool cubin_find_kernel(struct cubin *cubin, const char *mangled_name, size_t *kernel)
{
    const struct map_entry *found = map_find_string(&cubin->kernel_of_name, mangled_name);

    if (found) {
        *kernel = found->number;
        return true;
    }
    /* Names are indexed as far as some search has had to go. */
    for (size_t i = cubin->kernel_of_name.count; i < cubin->kernels.count; i++) {
        struct map_entry *entry =
            i == cubin->kernel_of_name.count
                ? map_insert_string(&cubin->kernel_of_name, cubin_kernel_name(cubin, i))
                : NULL;

        if (entry)
            entry->number = i;
        if (string_equal(cubin_kernel_name(cubin, i), mangled_name)) {
            *kernel = i;
            return true;
        }
    }
    return false;
}

static uint32_t static_shared_bytes(const struct cubin *cubin, const struct code_unit *unit)
{
    uint32_t bytes = MIN(unit->shared_bytes, UINT32_MAX);
    bool holds_reserve = cubin->arch.number >= FIRST_ARCH_WITH_RESERVE_INSIDE &&
                         cubin->elf.header.e_type != ET_REL && bytes >= SHARED_RESERVE_BYTES;

    return holds_reserve ? bytes - SHARED_RESERVE_BYTES : bytes;
}

/* Returns the product of the three. */
static uint32_t read_shape(const struct attribute *attribute, uint32_t shape[3])
{
    for (size_t axis = 0; axis < 3; axis++)
        shape[axis] = attribute_word(attribute, axis);
    return shape[0] * shape[1] * shape[2];
}

static void apply_attribute(const struct attribute *attribute, struct kernel_resources *resources)
{
    uint32_t bounds[3];

    switch (attribute->id) {
    case ATTRIBUTE_PARAMETER_BYTES:
        resources->parameter_bytes = attribute->value;
        break;
    case ATTRIBUTE_BARRIERS:
        resources->barriers = attribute->value;
        break;
    case ATTRIBUTE_REGISTER_CAP:
        if (attribute->value < ARCH_MAX_THREAD_REGISTERS)
            resources->register_cap = attribute->value;
        break;
    case ATTRIBUTE_MAX_THREADS:
        resources->max_block_threads = read_shape(attribute, bounds);
        break;
    case ATTRIBUTE_REQUIRED_BLOCK:
        resources->max_block_threads = read_shape(attribute, resources->required_block);
        break;
    case ATTRIBUTE_CLUSTER:
        read_shape(attribute, resources->cluster);
        break;
    default:
        break;
    }
}

struct kernel_resources cubin_kernel_resources(const struct cubin *cubin, size_t kernel)
{
    const struct function *function = cubin_kernel(cubin, kernel);
    const struct code_unit *unit = &cubin->units.items[function->unit];
    bool stack_is_partial = function->stack_bytes == STACK_UNKNOWN;
    struct kernel_resources resources = {
        .registers = function->registers,
        .frame_bytes = function->frame_bytes,
        .stack_bytes = MAX(stack_is_partial ? 0 : function->stack_bytes, function->frame_bytes),
        .stack_is_partial = stack_is_partial,
        .shared_bytes = static_shared_bytes(cubin, unit),
        .constant_bytes = cubin->constant_bytes,
        .barriers = (unit->text->flags >> 20) & 0x1f, /* where CUDA 12 keeps them */
    };
    struct attribute attribute;

    for (struct bytes rest = unit->attributes; attribute_next(&rest, &attribute);)
        apply_attribute(&attribute, &resources);
    return resources;
}

struct kernel_start cubin_kernel_start(const struct cubin *cubin, size_t kernel)
{
    bool starts_with_reserve = cubin->arch.number >= FIRST_ARCH_WITH_RESERVE_INSIDE;
    struct kernel_start start = {
        .unit = cubin_kernel(cubin, kernel)->unit,
        .shared_start = starts_with_reserve ? SHARED_RESERVE_BYTES : 0,
    };
    struct attribute attribute;

    for (struct bytes rest = cubin->units.items[start.unit].attributes;
         attribute_next(&rest, &attribute);)
        if (attribute.id == ATTRIBUTE_PARAMETER_BANK)
            start.parameter_start = (uint16_t)attribute_word(&attribute, 1);
    return start;
}

static bool is_parameter(const struct attribute *attribute)
{
    return attribute->id == ATTRIBUTE_PARAMETER || attribute->id == ATTRIBUTE_LARGE_PARAMETER;
}

bool cubin_kernel_parameters(const struct cubin *cubin, size_t kernel, struct arena *arena,
                             struct kernel_parameter **parameters, size_t *count, struct error *err)
{
    const struct function *function = cubin_kernel(cubin, kernel);
    struct bytes attributes = cubin->units.items[function->unit].attributes;
    struct attribute attribute;

    *count = 0;
    for (struct bytes rest = attributes; attribute_next(&rest, &attribute);)
        *count += is_parameter(&attribute);
    *parameters = arena_new(arena, struct kernel_parameter, *count + 1);
    if (!*parameters)
        return error_no_memory(err);
    for (struct bytes rest = attributes; attribute_next(&rest, &attribute);) {
        uint32_t place = attribute_word(&attribute, 1);
        uint32_t size = attribute_word(&attribute, 2);
        uint16_t ordinal = place;

        if (!is_parameter(&attribute))
            continue;
        if (ordinal >= *count)
            return error_set(err, "the parameter list of %s is damaged", function->name);
        (*parameters)[ordinal] = (struct kernel_parameter){
            .offset = place >> 16,
            .size = attribute.id == ATTRIBUTE_PARAMETER ? size >> 18 : (uint16_t)size,
        };
    }
    return true;
}

size_t cubin_ptx_count(const struct cubin *cubin)
{
    size_t count = 0;

    for (size_t i = 0; i < cubin->elf.section_count; i++)
        count += string_starts(cubin->elf.sections[i].name, PTX_SECTION);
    return count;
}

void cubin_ptx(const struct cubin *cubin, size_t unit, struct text *into)
{
    for (size_t i = 0; i < cubin->elf.section_count; i++) {
        const struct elf_section *section = &cubin->elf.sections[i];
        size_t start = into->length;

        if (!string_starts(section->name, PTX_SECTION) || unit-- != 0 || !section->content.size)
            continue;
        text_append(into, section->content.data, section->content.size);
        /* The section has a NUL in place of each newline. */
        for (size_t at = start; at < into->length; at++)
            if (into->data[at] == '\0')
                into->data[at] = '\n';
    }
}
