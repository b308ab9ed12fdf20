/* Records on their way to the file, with their own copies of all that they point to. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "schemas/store/profile_write.h"

enum record_kind {
    RECORD_DEVICE,
    RECORD_KERNEL,
    RECORD_SHAPE,
    RECORD_RANGE,
    RECORD_SAMPLE,
    RECORD_SAMPLE_WEIGHT,
    RECORD_SAMPLE_SHARE,
    RECORD_ACTIVITY,
    RECORD_NOTE,
    RECORD_FACT,
    RECORD_KIND_COUNT
};

struct fact_record {
    const char *key, *value;
};

struct share_record {
    uint64_t weight, represents;
};

/* Zeroed, it is empty. */
struct batch {
    ARRAY(struct batch_entry) entries;
    ARRAY(struct launch_record) launches;
    ARRAY(struct copy_record) copies;
    struct arena arena;
    bool failed; /* memory ran out, so rows that others refer to may be missing */
};

/* `record` points to the kind's record; for a range it is the path, and for a weight NULL. */
void batch_add(struct batch *batch, enum record_kind kind, uint32_t id, const void *record);
void batch_add_launches(struct batch *batch, const struct launch_record *launches, size_t count);
void batch_add_copy(struct batch *batch, const struct copy_record *copy);

size_t batch_bytes(const struct batch *batch);
void batch_write(const struct batch *batch, struct profile_writer *writer);

/* Keeps the arrays' memory for the next records. */
void batch_clear(struct batch *batch);
