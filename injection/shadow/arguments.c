#include "injection/shadow/arguments.h"

#include <string.h>

#include "base/macros.h"
#include "injection/shadow/allocations.h"

/* The lowest bits give a pointer's alignment, and the highest are zero only for null. */
#define POINTER_BITS (0xffffff0000000000ULL | (SIM_ALIGNMENT_BYTES - 1))
/* Each pointer is checked for equality with this many of the first. */
#define MATCHED_POINTERS 16
#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* of 2^64 */

/* NULL unless the call passes one buffer with all the arguments. */
static COLD const uint8_t *find_buffer(void *const *extra, const struct sim_kernel_info *kernel)
{
    const struct sim_parameter *last = &kernel->parameters[kernel->parameter_count - 1];
    const void *buffer = NULL;
    const size_t *bytes = NULL;

    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            bytes = extra[1];
        else
            return NULL;
    }
    return bytes && *bytes >= last->offset + last->bytes ? buffer : NULL;
}

/* NULL if the call lacks it. */
static inline const uint8_t *find_argument(const struct launch_call *call,
                                           const struct sim_kernel_info *kernel, uint32_t index)
{
    if (call->parameters)
        return call->parameters[index];

    const uint8_t *buffer = find_buffer(call->extra, kernel);

    return buffer ? buffer + kernel->parameters[index].offset : NULL;
}

bool arguments_pack(const struct launch_call *call, const struct sim_kernel_info *kernel,
                    uint8_t *packed)
{
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const uint8_t *argument = find_argument(call, kernel, i);

        if (!argument)
            return false;
        memcpy(packed + kernel->parameters[i].offset, argument, kernel->parameters[i].bytes);
    }
    return true;
}

/* The usual sizes are spelled out, so that they become single loads. */
static inline uint64_t read_word(const uint8_t *bytes, unsigned count)
{
    uint64_t word = 0;
    uint32_t half;

    if (count == sizeof word) {
        memcpy(&word, bytes, sizeof word);
        return word;
    }
    if (count == sizeof half) {
        memcpy(&half, bytes, sizeof half);
        return half;
    }
    while (count--)
        word = word << 8 | bytes[count];
    return word;
}

static inline uint64_t read_field(const struct launch_call *call,
                                  const struct sim_kernel_info *kernel,
                                  const struct key_field *field)
{
    const uint8_t *argument = find_argument(call, kernel, field->parameter);

    return argument ? read_word(argument + field->offset, field->bytes) : 0;
}

/* The end of a range may lie just past its allocation. */
static bool is_pointer(uint64_t word)
{
    struct seen_allocation allocation;

    return allocations_find(word, &allocation) || allocations_find(word - 1, &allocation);
}

static sim_word_set word_of(const struct sim_kernel_info *kernel, const struct key_field *field)
{
    return sim_word_at(kernel->parameters[field->parameter].offset + field->offset);
}

static void mark_compared(struct key_field *fields, uint32_t count,
                          const struct sim_kernel_info *kernel, const struct sim_needs *needs)
{
    sim_word_set pointers = 0;

    for (const struct key_field *field = fields; field < fields + count; field++)
        pointers |= field->kind == KEY_POINTER ? word_of(kernel, field) : 0;
    for (struct key_field *field = fields; field < fields + count; field++) {
        sim_word_set own = word_of(kernel, field);

        if (field->kind == KEY_POINTER &&
            needs->compared_with[__builtin_ctzll(own)] & pointers & ~own)
            field->kind = KEY_COMPARED_POINTER;
    }
}

struct argument_key arguments_plan_key(const struct launch_call *call,
                                       const struct sim_kernel_info *kernel,
                                       const struct sim_needs *needs, struct arena *arena)
{
    struct key_field *fields =
        arena_new(arena, struct key_field,
                  kernel->parameter_count + kernel->parameter_bytes / sizeof(uint64_t));
    uint32_t count = 0;

    for (uint32_t i = 0; fields && i < kernel->parameter_count; i++) {
        const struct sim_parameter *parameter = &kernel->parameters[i];

        for (uint32_t offset = 0; offset < parameter->bytes; offset += sizeof(uint64_t)) {
            struct key_field field = {0, i, offset,
                                      MIN(parameter->bytes - offset, sizeof(uint64_t))};

            field.mask = read_word(needs->parameter_mask + parameter->offset + offset, field.bytes);
            if (field.mask && field.bytes == sizeof(uint64_t) &&
                is_pointer(read_field(call, kernel, &field))) {
                field.kind = KEY_POINTER;
                field.mask &= POINTER_BITS;
            }
            if (field.mask)
                fields[count++] = field;
        }
    }
    if (!fields)
        return (struct argument_key){0};

    struct argument_key key = {fields, count};

    mark_compared(fields, count, kernel, needs);
    for (uint32_t i = 0; i < count; i++) {
        struct key_field field = fields[i];

        key.compares_pointers |= field.kind == KEY_COMPARED_POINTER;
        if (field.kind == KEY_POINTER) {
            fields[i] = fields[key.plain_pointers];
            fields[key.plain_pointers++] = field;
        }
    }
    return key;
}

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash + word) * GOLDEN_RATIO;
    return hash << 32 | hash >> 32;
}

static __attribute__((noinline)) uint64_t hash_fully(const struct launch_call *call,
                                                     const struct sim_kernel_info *kernel,
                                                     const struct argument_key *key)
{
    const struct key_field *end = key->fields + key->field_count;
    uint64_t hash = 0, pointers[MATCHED_POINTERS], last_compared = 0;
    unsigned pointer_count = 0;

    for (const struct key_field *field = key->fields; field < end; field++) {
        uint64_t word = read_field(call, kernel, field);

        hash = mix(hash, word & field->mask);
        if (field->kind == KEY_NUMBER)
            continue;
        if (allocations_is_pinned(word))
            hash = mix(hash, 1);
        for (unsigned i = 0; i < pointer_count; i++)
            if (pointers[i] == word)
                hash = mix(hash, 2 + i);
        if (pointer_count < MATCHED_POINTERS)
            pointers[pointer_count++] = word;
        if (field->kind == KEY_COMPARED_POINTER) {
            hash = mix(hash, last_compared ? word - last_compared : 0);
            last_compared = word;
        }
    }
    return hash;
}

/* The same, for the usual launch: its pointers are distinct, on the device, and not compared. */
uint64_t arguments_hash(const struct launch_call *call, const struct sim_kernel_info *kernel,
                        const struct argument_key *key)
{
    const struct key_field *field = key->fields, *numbers = field + key->plain_pointers;
    uint8_t *const *arguments = (uint8_t *const *)call->parameters;
    uint64_t hash = 0, seen_pointers = 0; /* a Bloom filter */

    if (!arguments || key->compares_pointers)
        return hash_fully(call, kernel, key);
    for (; field < numbers && arguments[field->parameter]; field++) {
        uint64_t word = read_word(arguments[field->parameter] + field->offset, sizeof word);
        uint64_t with_this = seen_pointers | 1ULL << (word * GOLDEN_RATIO >> 58);

        if (with_this == seen_pointers || allocations_may_be_pinned(word))
            return hash_fully(call, kernel, key);
        seen_pointers = with_this;
        hash = mix(hash, word & field->mask);
    }
    for (; field < key->fields + key->field_count; field++) {
        if (!arguments[field->parameter])
            return hash_fully(call, kernel, key);
        hash = mix(hash, read_word(arguments[field->parameter] + field->offset, field->bytes) &
                             field->mask);
    }
    return hash;
}

struct launch_attributes arguments_read_attributes(const struct launch_call *call)
{
    struct launch_attributes attributes = {.cooperative = call->cooperative};
    const CUlaunchConfig *config = call->config;

    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;

        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            attributes.cooperative = value->cooperative;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(attributes.cluster, &value->clusterDim, sizeof attributes.cluster);
    }
    return attributes;
}
