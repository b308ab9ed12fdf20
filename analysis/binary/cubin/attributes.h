/* The records of .nv.info sections, in which ptxas describes a function to the driver. */
#pragma once

#include "analysis/binary/bytes.h"
#include "base/macros.h"

enum attribute_id {
    ATTRIBUTE_MAX_THREADS = 0x05,
    ATTRIBUTE_PARAMETER_BANK = 0x0a,
    ATTRIBUTE_REQUIRED_BLOCK = 0x10,
    ATTRIBUTE_FRAME_BYTES = 0x11,
    ATTRIBUTE_STACK_BYTES = 0x12,
    ATTRIBUTE_PARAMETER = 0x17,
    ATTRIBUTE_PARAMETER_BYTES = 0x19,
    ATTRIBUTE_REGISTER_CAP = 0x1b,
    ATTRIBUTE_REGISTERS = 0x2f,
    ATTRIBUTE_BRANCH_TARGETS = 0x34,
    ATTRIBUTE_TOOLKIT = 0x37,
    ATTRIBUTE_CLUSTER = 0x3d,
    ATTRIBUTE_LARGE_PARAMETER = 0x45,
    ATTRIBUTE_BARRIERS = 0x4c,
    ATTRIBUTE_MARKS = 0x55,
};

struct attribute {
    uint8_t id;
    uint16_t value;       /* of a record without a payload */
    struct bytes payload; /* may be empty */
};

/* Takes the first record off `rest`. False at the end, or at a record that is cut short. */
static inline bool attribute_next(struct bytes *rest, struct attribute *attribute)
{
    enum { HEADER_BYTES = 4, FORMAT_BYTE = 2, FORMAT_PAYLOAD = 4 };

    if (rest->size < HEADER_BYTES)
        return false;

    uint8_t format = rest->data[0];
    uint16_t value = format == FORMAT_BYTE ? rest->data[2] : load_u16(rest->data + 2);
    size_t size = format == FORMAT_PAYLOAD ? value : 0;

    if (!bytes_hold(*rest, HEADER_BYTES, size))
        return false;
    *attribute = (struct attribute){rest->data[1], value, {rest->data + HEADER_BYTES, size}};
    rest->data += HEADER_BYTES + size;
    rest->size -= HEADER_BYTES + size;
    return true;
}

/* The payload's 32-bit word of that index, or 0. */
static inline uint32_t attribute_word(const struct attribute *attribute, size_t index)
{
    return index < attribute->payload.size / 4 ? load_u32(attribute->payload.data + 4 * index) : 0;
}

/*
 * Takes the first table off the payload of ATTRIBUTE_BRANCH_TARGETS: the branch's offset, a word of
 * flags, a count, and that many targets of 32 bits each. False at the end.
 */
static inline bool attribute_next_jump_table(struct bytes *rest, uint32_t *offset,
                                             struct bytes *targets)
{
    enum { HEADER_BYTES = 12 };

    if (rest->size < HEADER_BYTES)
        return false;

    size_t size = MIN(4 * (size_t)load_u32(rest->data + 8), rest->size - HEADER_BYTES);

    *offset = load_u32(rest->data);
    *targets = (struct bytes){rest->data + HEADER_BYTES, size};
    *rest = (struct bytes){targets->data + size, rest->size - HEADER_BYTES - size};
    return true;
}
