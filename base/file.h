/* Whole files and directories. Failures keep errno and name the path. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"
#include "base/text.h"

/* Appends the file to `into`. Refuses one of more than `limit` bytes; never waits on a FIFO. */
bool file_read(const char *path, size_t limit, struct text *into, struct error *err);
bool file_write(const char *path, const void *data, size_t size, struct error *err);
bool file_write_all(int descriptor, const void *data, size_t size);
bool file_copy(const char *from, const char *to, struct error *err);

struct mapped_file {
    const uint8_t *data; /* NULL for an empty file */
    size_t size;
};

/* Maps a regular file, read-only. */
bool file_map(const char *path, struct mapped_file *file, struct error *err);
void file_unmap(struct mapped_file *file);

typedef ARRAY(const char *) string_list;

/* Appends "DIRECTORY/NAME" for each entry but . and .., in byte order. */
bool file_list(const char *directory, struct arena *arena, string_list *paths, struct error *err);

bool file_exists(const char *path);
bool file_is_directory(const char *path);
/* Since 1970; 0 for NULL, and if there is no such file. */
int64_t file_modified_ns(const char *path);
/* As mkdir -p. */
bool file_make_directories(const char *path, struct error *err);
/* As rm -rf. */
bool file_remove_tree(const char *path);

/* $TMPDIR, or /tmp. */
const char *file_temporary_directory(void);
const char *path_name(const char *path);
char *path_directory(struct arena *arena, const char *path);
/* Resolves no links, so the file need not exist. */
char *path_absolute(struct arena *arena, const char *path);
