/*
 * Gets one process's records into its own SQLite file, from a thread of its own.
 *
 * Every function is thread-safe, copies what it is given and keeps errno. None can fail: once the
 * recording has stopped, or in a child forked from a recording process, they do nothing.
 */
#pragma once

#include "schemas/session/environment.h"
#include "schemas/tables/record.h"

struct recorder_source {
    bool simulated;
    /*
     * Hands over what the source still holds; may be NULL. Called several times a second from a
     * thread of ours, and with `ending` at exit, _exit and exec. An exec can fail, so recording
     * may go on after an ending. Never called twice at once.
     */
    void (*drain)(bool ending);
};

/*
 * Starts this process's recording and registers its exit handler, so call it once the libraries
 * that `drain` needs have registered theirs. False if nothing will be recorded. A forked child may
 * call it again for a recording of its own, in which its parent's ids mean nothing.
 */
bool recorder_start(const struct recorder_source *source);
bool recorder_running(void);
/* For a drain that is making progress at an ending: the process's wait for it starts anew. */
void recorder_prolong_ending(void);

/* Read at the first call; usable before recorder_start. */
const struct settings *recorder_settings(void);

/*
 * Whether work that the host issued at this time, since 1970, lies within --delay and --duration.
 */
bool recorder_within_window(int64_t time_ns);
/*
 * cuProfilerStart and cuProfilerStop, and whether they and --wait-for-start let work be recorded
 * now.
 */
void recorder_switch(bool on);
bool recorder_switched_on(void);

/* Each returns the new row's id, from 1. Telling repeats from new rows is the caller's job. */
uint32_t recorder_add_device(const struct device_record *device);
uint32_t recorder_add_kernel(const struct kernel_record *kernel);
uint32_t recorder_add_shape(const struct shape_record *shape);
uint32_t recorder_add_range(const char *path);
uint32_t recorder_add_sample(const struct sample_record *sample);
/* One more launch gave exactly that sample's figures. */
void recorder_repeat_sample(uint32_t sample_id);
/* Sets both of a sample's counts of launches, as schema.sql has them. */
void recorder_weigh_sample(uint32_t sample_id, uint64_t weight, uint64_t represents);

/* These wait while the writer is several megabytes behind, which bounds our memory. */
void recorder_add_launches(const struct launch_record *launches, size_t count);
void recorder_add_copy(const struct copy_record *copy);

void recorder_add_activity(const struct activity_record *activity);
/*
 * A note equal to an earlier one is stored once. The first few are on the disk when this returns.
 */
void recorder_add_note(const struct note_record *note);
void recorder_add_fact(const char *key, const char *value);
void recorder_set_versions(int driver_version, int cupti_version, const char *cupti_path);
void recorder_count_losses(uint64_t dropped_records, uint64_t untimed_records);

/* Bracket a sampled launch, so that the launcher can name the kernel if it never returns. */
void recorder_sampling_begin(const char *kernel_name);
void recorder_sampling_end(void);
