#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define CHUNK_BYTES (16 * KIB)

static bool failed(const char *verb, const char *path, struct error *err)
{
    return error_set(err, "cannot %s %s: %s", verb, path, strerror(errno));
}

static void close_keeping_errno(int descriptor)
{
    int saved_errno = errno;

    close(descriptor);
    errno = saved_errno;
}

static int open_to_read(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static int open_to_write(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

bool file_read(const char *path, size_t limit, struct text *into, struct error *err)
{
    int descriptor = open_to_read(path);
    char chunk[CHUNK_BYTES];
    size_t total = 0;
    ssize_t size;

    if (descriptor < 0)
        return failed("read", path, err);
    while ((size = TEMP_FAILURE_RETRY(read(descriptor, chunk, sizeof chunk))) > 0 &&
           (total += (size_t)size) <= limit)
        text_append(into, chunk, (size_t)size);
    close_keeping_errno(descriptor);
    if (size < 0)
        return failed("read", path, err);
    if (size > 0) {
        errno = EFBIG;
        return error_set(err, "%s is larger than the limit of %zu bytes", path, limit);
    }
    return !into->failed || error_no_memory(err);
}

bool file_write_all(int descriptor, const void *data, size_t size)
{
    for (const char *rest = data; size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, rest, size));

        if (written < 0)
            return false;
        rest += written;
        size -= (size_t)written;
    }
    return true;
}

bool file_write(const char *path, const void *data, size_t size, struct error *err)
{
    int descriptor = open_to_write(path);

    if (descriptor < 0)
        return failed("write", path, err);
    if (!file_write_all(descriptor, data, size)) {
        close_keeping_errno(descriptor);
        return failed("write", path, err);
    }
    return close(descriptor) == 0 || failed("write", path, err);
}

bool file_copy(const char *from, const char *to, struct error *err)
{
    int source = open_to_read(from);
    char chunk[CHUNK_BYTES];
    ssize_t size = -1;

    if (source < 0)
        return failed("read", from, err);
    int target = open_to_write(to);

    if (target >= 0) {
        do
            size = TEMP_FAILURE_RETRY(read(source, chunk, sizeof chunk));
        while (size > 0 && file_write_all(target, chunk, (size_t)size));
        if (close(target) != 0)
            size = -1;
    }
    close_keeping_errno(source);
    return size == 0 || error_set(err, "cannot copy %s to %s: %s", from, to, strerror(errno));
}

bool file_map(const char *path, struct mapped_file *file, struct error *err)
{
    int descriptor = open_to_read(path);
    struct stat status;
    void *data = NULL;

    *file = (struct mapped_file){0};
    if (descriptor < 0)
        return failed("read", path, err);
    bool regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);

    if (regular && status.st_size)
        data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close_keeping_errno(descriptor);
    if (!regular)
        return error_set(err, "%s is not a regular file", path);
    if (data == MAP_FAILED)
        return failed("map", path, err);
    *file = (struct mapped_file){data, (size_t)status.st_size};
    return true;
}

void file_unmap(struct mapped_file *file)
{
    if (file->data)
        munmap((void *)file->data, file->size);
    *file = (struct mapped_file){0};
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int is_child(const struct dirent *entry)
{
    return !string_equal(entry->d_name, ".") && !string_equal(entry->d_name, "..");
}

bool file_list(const char *directory, struct arena *arena, string_list *paths, struct error *err)
{
    const char *separator = string_ends(directory, "/") ? "" : "/";
    struct dirent **entries;
    int count = scandir(directory, &entries, is_child, by_bytes);
    bool ok = true;

    if (count < 0)
        return failed("list", directory, err);
    for (int i = 0; i < count; i++) {
        char *path = arena_printf(arena, "%s%s%s", directory, separator, entries[i]->d_name);

        ok = ok && path && array_push(paths, path);
        free(entries[i]);
    }
    free(entries);
    return ok || error_no_memory(err);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

int64_t file_modified_ns(const char *path)
{
    struct stat status;

    if (!path || stat(path, &status) != 0)
        return 0;
    return status.st_mtim.tv_sec * SECOND_NS + status.st_mtim.tv_nsec;
}

bool file_is_directory(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool file_make_directories(const char *path, struct error *err)
{
    char partial[PATH_MAX];
    size_t length = strlen(path);

    if (length >= sizeof partial) {
        errno = ENAMETOOLONG;
        return failed("create", path, err);
    }
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        memcpy(partial, path, end);
        partial[end] = '\0';
        if (mkdir(partial, 0777) == 0)
            continue;
        int reason = errno;

        if (!file_is_directory(partial)) {
            errno = reason;
            return failed("create", partial, err);
        }
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

bool file_remove_tree(const char *path)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT;
}

const char *file_temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");

    return directory && *directory ? directory : "/tmp";
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

char *path_directory(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return arena_strdup(arena, ".");
    return arena_strndup(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

char *path_absolute(struct arena *arena, const char *path)
{
    char directory[PATH_MAX];

    if (path[0] == '/' || !getcwd(directory, sizeof directory))
        return arena_strdup(arena, path);
    return arena_printf(arena, "%s/%s", string_equal(directory, "/") ? "" : directory, path);
}
