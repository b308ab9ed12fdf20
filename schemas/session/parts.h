/*
 * Where a profile's pieces lie until they are merged: FILE.d/SESSION/, with a folder for each use
 * of `warpstat run` and in it a file for each launcher and each process. All but the lock has one
 * writer, and nothing needs file locks.
 */
#pragma once

#include "base/file.h"

#define PARTS_SUFFIX ".d"
#define PART_LAUNCHER "launcher-"
#define PART_PROCESS "process-"

/* A part is renamed from each of these to the next. */
#define PART_NEW ".new"   /* not yet a database */
#define PART_LIVE ".live" /* being written, or its writer was killed */
#define PART_DONE ".db"

/* SQLite adds this to a part's name for its rollback journal. */
#define PART_JOURNAL "-journal"

/* Holds the name of the kernel that a process is sampling at this moment. */
#define PART_SAMPLING ".sampling"
/* Empty, and named "process-HOST-PID-TIME-CALL" for a CUPTI call that a process is making. */
#define PART_CALLING ".calling"

/* "HOST-PID-TIME": PIDs repeat across hosts, and survive exec. */
char *parts_unique_name(struct arena *arena, int64_t time_ns);
const char *parts_host(struct arena *arena);

/* Whether a unique name was made on this host; and whether the process that made it still runs. */
bool parts_is_local(const char *unique_name);
bool parts_process_runs(const char *unique_name);

/* Whether the part's writer is a process of this host that still runs. */
bool parts_writer_runs(const char *part);

/* Appends a session's parts, launchers first. */
bool parts_list(const char *session, struct arena *arena, string_list *parts, struct error *err);

/* Removes a part with its journal; and the session and FILE.d, if they are then empty. */
void parts_remove(const char *part);
void parts_remove_if_empty(const char *session);
