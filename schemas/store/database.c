#include "schemas/store/database.h"

#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "schemas/tables/metric.h"

extern const char schema_sql[];

/*
 * migrations[N] turns format N into N + 1. A new format adds its SQL here, and a profile that it
 * wrote to tests/fixtures/.
 */
static const char *const migrations[PROFILE_FORMAT_VERSION] = {
    [1] = "ALTER TABLE kernel_figure ADD low NUMERIC;"
          "ALTER TABLE kernel_figure ADD high NUMERIC;"
          "ALTER TABLE sample_figure ADD low NUMERIC;"
          "ALTER TABLE sample_figure ADD high NUMERIC;"
          "ALTER TABLE sample ADD executed TEXT;"
          "ALTER TABLE sample ADD blocks_sampled INTEGER;"
          "ALTER TABLE sample ADD represents INTEGER;"
          "ALTER TABLE device ADD clock_hz INTEGER;"
          "ALTER TABLE site ADD lane_addresses TEXT;"
          "ALTER TABLE site ADD fixes TEXT;"
          "ALTER TABLE site ADD reread_bytes INTEGER;"
          "ALTER TABLE site ADD in_host_memory INTEGER;"
          "ALTER TABLE site ADD unpredictable INTEGER;"
          "UPDATE sample SET executed = 'ptx' WHERE source = 'simulated' AND EXISTS"
          " (SELECT 1 FROM sample_figure WHERE sample_id = sample.id AND value NOTNULL)",
};

/* The first 100 bytes of a SQLite file. Numbers are big-endian. */
struct header {
    char magic[16];
    uint16_t page_size;
    uint8_t unused_1[10];
    uint32_t page_count;
    uint8_t unused_2[28];
    uint32_t user_version;
    uint32_t unused_3;
    uint32_t application_id;
    uint8_t unused_4[28];
};

static const char sqlite_magic[16] = "SQLite format 3";

static sqlite3 *open_unlocked(const char *name, int flags, struct error *err)
{
    sqlite3 *db = NULL;

    if (!name) {
        error_no_memory(err);
        return NULL;
    }
    if (sqlite3_open_v2(name, &db, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, "unix-none") ==
        SQLITE_OK)
        return db;
    sql_failed(db, err);
    sqlite3_close(db);
    return NULL;
}

/* Always a URI, so that a file named "file:x" or ":memory:" is a file. */
static char *uri_of(struct arena *arena, const char *path, const char *query)
{
    struct text uri = {0};

    text_add(&uri, *path == '/' ? "file://" : "file:./");
    for (; *path; path++)
        text_printf(&uri, strchr("%?#", *path) ? "%%%02x" : "%c", *path);
    text_add(&uri, query);
    char *result = uri.failed ? NULL : arena_strdup(arena, uri.data);

    text_free(&uri);
    return result;
}

char *database_immutable_uri(struct arena *arena, const char *path)
{
    return uri_of(arena, path, "?mode=ro&immutable=1");
}

sqlite3 *database_open(const char *path, bool create, struct error *err)
{
    struct arena arena = {0};
    sqlite3 *db = open_unlocked(*path ? uri_of(&arena, path, "") : "",
                                SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), err);

    arena_free(&arena);
    return db;
}

sqlite3 *database_open_immutable(const char *path, struct error *err)
{
    struct arena arena = {0};
    sqlite3 *db = open_unlocked(database_immutable_uri(&arena, path), SQLITE_OPEN_READONLY, err);

    arena_free(&arena);
    return db;
}

static bool execute_formatted(sqlite3 *db, char *sql, struct error *err)
{
    bool ok = sql ? sql_execute(db, sql, err) : error_no_memory(err);

    sqlite3_free(sql);
    return ok;
}

static bool stamp(sqlite3 *db, struct error *err)
{
    return execute_formatted(db,
                             sqlite3_mprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                             PROFILE_APPLICATION_ID, PROFILE_FORMAT_VERSION),
                             err);
}

bool database_create_schema(sqlite3 *db, struct error *err)
{
    bool ok = stamp(db, err) && sql_execute(db, schema_sql, err);

    for (const struct metric_row *row = metric_table; ok && row < metric_table + METRIC_COUNT;
         row++)
        ok = execute_formatted(db,
                               sqlite3_mprintf("INSERT INTO metric VALUES (%Q, %Q, %Q, %Q)",
                                               row->key, unit_name(row->unit),
                                               worse_name(row->worse), row->meaning),
                               err);
    return ok;
}

bool database_migrate(sqlite3 *db, int format_version, struct error *err)
{
    for (; format_version < PROFILE_FORMAT_VERSION; format_version++)
        if (!sql_execute(db, migrations[format_version], err))
            return error_wrap(err, "cannot upgrade from format %d", format_version);
    return stamp(db, err);
}

static bool read_header(const char *path, struct header *header, off_t *size, struct error *err)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;

    if (descriptor < 0)
        return error_set(err, "cannot read %s: %s", path, strerror(errno));
    *header = (struct header){0};
    bool regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    bool read_ok = regular && read(descriptor, header, sizeof *header) >= 0;

    close(descriptor);
    if (!read_ok)
        return error_set(err, "%s is not a readable file", path);
    *size = status.st_size;
    if (memcmp(header->magic, ELFMAG, SELFMAG) == 0)
        return error_set(
            err, "%s is not a warpstat profile: it is a binary, which `warpstat inspect` reads",
            path);
    if (memcmp(header->magic, sqlite_magic, sizeof sqlite_magic) != 0)
        return error_set(err, "%s is not a warpstat profile: it is %s", path,
                         *size ? "not a SQLite database" : "empty");
    return true;
}

bool database_is_sqlite(const char *path)
{
    struct header header;
    off_t size;

    return read_header(path, &header, &size, NULL);
}

bool database_check(const char *path, int *format_version, struct error *err)
{
    struct header header;
    off_t size;

    if (!read_header(path, &header, &size, err))
        return false;
    uint32_t version = be32toh(header.user_version);
    off_t page_size = be16toh(header.page_size) == 1 ? 65536 : be16toh(header.page_size);

    if (size < (off_t)sizeof header || size < page_size * be32toh(header.page_count))
        return error_set(err, "%s is damaged: it is cut short", path);
    if (be32toh(header.application_id) != PROFILE_APPLICATION_ID || version == 0)
        return error_set(err, "%s is not a warpstat profile: it is another program's database",
                         path);
    if (version > PROFILE_FORMAT_VERSION)
        return error_set(err, "%s has format %u, from a newer warpstat; this one reads up to %d",
                         path, version, PROFILE_FORMAT_VERSION);
    *format_version = (int)version;
    return true;
}
