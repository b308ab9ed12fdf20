#include "schemas/tables/fix.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Far more shared memory than any GPU has, and little enough that no layout overflows. */
#define MOST_SHARED_BYTES (16 * MIB)

const char *const fix_kind_names[FIX_KIND_COUNT] = {"none", "pad", "swizzle"};

void fix_write(struct text *lines, const struct fix *fix)
{
    const struct tile_layout *layout = &fix->layout;

    text_printf(lines, "%s%s", lines->length ? "\n" : "", fix_kind_names[fix->kind]);
    if (fix->kind != FIX_NONE)
        text_printf(lines, " row_bytes=%u pad_bytes=%d", layout->row_bytes, layout->pad_bytes);
    if (fix->kind == FIX_SWIZZLE)
        text_printf(lines, " chunk_bytes=%u rows_per_phase=%u phases=%u", layout->chunk_bytes,
                    layout->rows_per_phase, layout->phases);
    text_printf(lines, " wavefronts_before=%" PRIu64 " wavefronts_after=%" PRIu64,
                fix->wavefronts_before, fix->wavefronts_after);
    text_printf(lines, " array_start=%u array_bytes=%u array_row_bytes=%u access_bytes=%u",
                fix->tile.start, fix->tile.bytes, fix->tile.row_bytes, fix->tile.access_bytes);
}

struct line {
    const char *start;
    size_t length;
};

/* `key` is as " row_bytes=". One that is absent gives 0. */
static int64_t number_of(struct line line, const char *key)
{
    const char *found = memmem(line.start, line.length, key, strlen(key));

    return found ? strtoll(found + strlen(key), NULL, 10) : 0;
}

static uint32_t size_of(struct line line, const char *key)
{
    uint64_t size = number_of(line, key);

    return size <= MOST_SHARED_BYTES ? size : 0;
}

static bool read_line(struct line line, struct fix *fix)
{
    int64_t pad = number_of(line, " pad_bytes=");

    *fix = (struct fix){
        .tile = {size_of(line, " array_start="), size_of(line, " array_bytes="),
                 size_of(line, " array_row_bytes="), size_of(line, " access_bytes=")},
        .layout = {size_of(line, " row_bytes="), (int32_t)pad, size_of(line, " chunk_bytes="),
                   size_of(line, " rows_per_phase="), size_of(line, " phases=")},
        .wavefronts_before = number_of(line, " wavefronts_before="),
        .wavefronts_after = number_of(line, " wavefronts_after="),
    };
    while (fix->kind < FIX_KIND_COUNT && !string_starts(line.start, fix_kind_names[fix->kind]))
        fix->kind++;
    if (fix->kind == FIX_NONE || fix->kind == FIX_KIND_COUNT)
        return fix->kind == FIX_NONE;

    int64_t row_bytes = fix->layout.row_bytes;

    return pad > -row_bytes && pad < row_bytes && fix->wavefronts_after < fix->wavefronts_before &&
           (fix->kind == FIX_PAD ? !fix->layout.phases : fix->layout.rows_per_phase > 0);
}

bool fix_read(const char **lines, struct fix *fix)
{
    while (*lines && **lines) {
        struct line line = {*lines, strcspn(*lines, "\n")};

        *lines += line.length + strspn(*lines + line.length, "\n");
        if (read_line(line, fix))
            return true;
    }
    return false;
}

void lane_addresses_write(struct text *words, const struct lane_addresses *addresses)
{
    for (unsigned lane = 0; lane < REQUEST_LANES; lane++) {
        text_add(words, lane ? " " : "");
        if (addresses->active >> lane & 1)
            text_printf(words, "%u", addresses->of[lane]);
        else
            text_add(words, "-");
    }
}

struct lane_addresses lane_addresses_read(const char *words)
{
    struct lane_addresses addresses = {0};

    for (unsigned lane = 0; words && lane < REQUEST_LANES; lane++) {
        char *end;

        words += strspn(words, " ");
        if (*words == '-') {
            words++;
            continue;
        }

        unsigned long address = strtoul(words, &end, 10);

        if (end == words || address > MOST_SHARED_BYTES)
            return (struct lane_addresses){0};
        addresses.of[lane] = address;
        addresses.active |= 1U << lane;
        words = end;
    }
    return addresses;
}
