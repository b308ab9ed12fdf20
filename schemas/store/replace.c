#include "schemas/store/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "schemas/store/census.h"
#include "schemas/store/database.h"

#define ACCESS_LIST "system.posix_acl_access"

bool replace_is_allowed(const char *path, struct error *err)
{
    struct stat status;
    int version;

    if (stat(path, &status) != 0 || (S_ISREG(status.st_mode) && status.st_size == 0))
        return true;
    if (S_ISDIR(status.st_mode))
        return error_set(err, "cannot write %s: it is a directory", path);
    if (access(path, W_OK) != 0)
        return error_set(err, "cannot write %s: %s", path, strerror(errno));
    return database_check(path, &version, err) || error_wrap(err, "will not overwrite it");
}

static void copy_access(int draft, const char *path, const struct stat *earlier)
{
    char list[4 * KIB];
    ssize_t list_bytes = getxattr(path, ACCESS_LIST, list, sizeof list);
    bool same_group = fchown(draft, earlier->st_uid, earlier->st_gid) == 0 ||
                      fchown(draft, (uid_t)-1, earlier->st_gid) == 0;
    bool same_list = list_bytes > 0 && fsetxattr(draft, ACCESS_LIST, list, list_bytes, 0) == 0;
    mode_t mode = (earlier->st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR;

    /* The draft may have inherited a list from its directory. */
    if (!same_list)
        fremovexattr(draft, ACCESS_LIST);
    /* The group's bits must not come to mean other people. */
    if (!same_group || (list_bytes > 0 && !same_list))
        mode &= ~S_IRWXG;
    fchmod(draft, mode);
}

bool replace_begin(const char *draft, const char *path, struct error *err)
{
    struct stat earlier;
    bool exists = stat(path, &earlier) == 0;
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0644);

    if (descriptor < 0)
        return error_set(err, "%s", strerror(errno));
    if (exists)
        copy_access(descriptor, path, &earlier);
    close(descriptor);
    return true;
}

static bool flush(const char *path, struct error *err)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL)) ||
              error_set(err, "%s", strerror(errno));

    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

static bool has_launches(const char *path)
{
    struct census census;

    return census_take(path, &census, NULL) && census.launches > 0;
}

bool replace_finish(const char *draft, const char *path, struct error *err)
{
    char old[PATH_MAX + sizeof REPLACED_SUFFIX];
    bool keeps_old = !has_launches(draft) && has_launches(path);

    snprintf(old, sizeof old, "%s" REPLACED_SUFFIX, path);
    if (!flush(draft, err) || (keeps_old && !replace_is_allowed(old, err)))
        return false;
    if (keeps_old && rename(path, old) != 0)
        return error_set(err, "cannot keep the earlier one as %s: %s", old, strerror(errno));
    if (rename(draft, path) == 0)
        return true;
    error_format(err, "%s", strerror(errno));
    if (keeps_old)
        rename(old, path);
    return false;
}
