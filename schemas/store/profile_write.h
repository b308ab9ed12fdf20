/* Adds rows to a profile that has one run and at most one process. Not thread-safe. */
#pragma once

#include "base/error.h"
#include "schemas/tables/record.h"

struct profile_writer;

/*
 * Opens a transaction on the file, which it creates if asked, and locks nothing. Times are stored
 * relative to `origin_ns`, the process's start. NULL on failure.
 */
struct profile_writer *profile_begin(const char *path, bool create, int64_t origin_ns,
                                     struct error *err);

/* Commits and frees. The functions below keep their first failure for this one to report. */
bool profile_commit(struct profile_writer *writer, struct error *err);

/* These two replace the row that is there. */
void profile_put_run(struct profile_writer *writer, const struct run_record *run);
void profile_put_process(struct profile_writer *writer, const struct process_record *process);

/* The caller numbers these, from 1. */
void profile_put_device(struct profile_writer *writer, uint32_t id,
                        const struct device_record *device);
void profile_put_kernel(struct profile_writer *writer, uint32_t id,
                        const struct kernel_record *kernel);
void profile_put_shape(struct profile_writer *writer, uint32_t id,
                       const struct shape_record *shape);
void profile_put_range(struct profile_writer *writer, uint32_t id, const char *path);
void profile_put_sample(struct profile_writer *writer, uint32_t id,
                        const struct sample_record *sample);
void profile_add_sample_weight(struct profile_writer *writer, uint32_t id, uint64_t weight);
void profile_weigh_sample(struct profile_writer *writer, uint32_t id, uint64_t weight,
                          uint64_t represents);

void profile_put_launches(struct profile_writer *writer, const struct launch_record *launches,
                          size_t count);
void profile_put_copy(struct profile_writer *writer, const struct copy_record *copy);
void profile_put_activity(struct profile_writer *writer, const struct activity_record *activity);
void profile_put_note(struct profile_writer *writer, const struct note_record *note);
void profile_put_fact(struct profile_writer *writer, const char *key, const char *value);

/* Squeezes a note into the pages that the file already has, for when the disk is full. */
bool profile_put_last_note(const char *path, const struct note_record *note);
