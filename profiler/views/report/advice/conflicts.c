/* Bank conflicts: the layouts that were tested, or what collides where none helps, or a guess. */
#include <ctype.h>
#include <stdlib.h>

#include "analysis/binary/arch.h"
#include "analysis/profile/remedies.h"
#include "profiler/views/report/advice/wording.h"
#include "profiler/views/report/prose.h"

#define BANK_BYTES 4
#define BANK_ROW_BYTES 128
#define SHORT_STRIDE_BYTES 32

/* ---- Layouts that help ---- */

void prose_fix(struct text *text, const struct fix *fix)
{
    const struct tile_layout *layout = &fix->layout;
    bool has_rows = fix->tile.row_bytes != 0;

    if (fix->kind == FIX_PAD && !has_rows) {
        text_printf(text, "leave a gap of %d B after every %u B", layout->pad_bytes,
                    layout->row_bytes);
        return;
    }
    if (fix->kind == FIX_PAD) {
        text_printf(text, "%s rows of %s B by %d B", layout->pad_bytes > 0 ? "pad" : "shorten",
                    units_count(layout->row_bytes).text, abs(layout->pad_bytes));
        return;
    }
    if (layout->pad_bytes)
        text_printf(text, "drop the pad of %d B and ", -layout->pad_bytes);
    text_printf(text, "swizzle %s of %s B: XOR the index of each %u B chunk with `row",
                has_rows ? "rows" : "it as rows",
                units_count(layout->row_bytes + layout->pad_bytes).text, layout->chunk_bytes);
    if (layout->rows_per_phase > 1)
        text_printf(text, " / %u", layout->rows_per_phase);
    text_printf(text, " %% %u`", layout->phases);
}

static void word_occupancy_cost(struct text *advice, const struct remedy *remedy)
{
    if (remedy_costs_occupancy(remedy))
        text_printf(advice, ", but its %s leave room for %u blocks on a multiprocessor, not %u",
                    units_bytes(remedy->added_bytes).text, remedy->blocks_after,
                    remedy->blocks_before);
    if (remedy->needs_dynamic)
        text_add(advice, "; past 48 KiB, shared memory must be dynamic");
    text_add(advice, ".");
}

static void word_remedies(struct text *advice, const struct remedies *remedies)
{
    const struct remedy *best = remedies->items, *other = best + 1;
    size_t start = advice->length;

    prose_fix(advice, &best->fix);
    if (!advice->failed)
        advice->data[start] = (char)toupper(advice->data[start]);
    /* The compiler cannot see through the XOR to join neighbouring accesses, as it may do now. */
    if (best->fix.kind == FIX_SWIZZLE && best->fix.tile.access_bytes > BANK_BYTES)
        text_printf(advice, ", and keep its %u B accesses whole", best->fix.tile.access_bytes);
    text_printf(advice, "%s %s wavefronts become %s", best->fix.kind == FIX_PAD ? ":" : ". Then",
                units_short_count((double)best->fix.wavefronts_before).text,
                units_short_count((double)best->fix.wavefronts_after).text);
    word_occupancy_cost(advice, best);
    if (best->fix.kind == FIX_PAD)
        return;
    if (remedies->count == 1) {
        text_add(advice, " No pad does as well.");
        return;
    }
    text_printf(advice, " A pad of %d B leaves %s", other->fix.layout.pad_bytes,
                units_short_count((double)other->fix.wavefronts_after).text);
    word_occupancy_cost(advice, other);
}

/* A finding is about one array, so the count after its fix still holds the others' conflicts. */
static void word_other_array(const struct wording *wording, const struct tile *tile)
{
    const struct launches *launches = wording->variant->launches;
    const struct site_record *worst = NULL;
    struct arena scratch = {0};

    for (size_t i = 0; i < launches->site_count; i++) {
        const struct site_record *site = &launches->sites[i];
        const char *lines = site->fixes;
        struct fix fix;

        if (site->kind == wording->access && fix_read(&lines, &fix) &&
            fix.tile.start != tile->start && (!worst || site->conflicts > worst->conflicts))
            worst = site;
    }
    if (!worst)
        return;

    struct place place = place_of(worst, &scratch);

    text_add(wording->advice, " Another array has conflicts too");
    if (place.file)
        text_printf(wording->advice, ", at %s:%u", path_name(place.file), place.line);
    text_add(wording->advice, ".");
    arena_free(&scratch);
}

/* ---- What collides ---- */

/* The first two lanes that take turns at a bank, of those that one wavefront could serve. */
static bool find_collision(const struct site_record *site, const struct lane_addresses *addresses,
                           unsigned *first, unsigned *second)
{
    unsigned unit = MAX(site->width_bytes, BANK_BYTES), group = lanes_per_wavefront(site);

    for (*second = 1; *second < REQUEST_LANES; ++*second) {
        for (*first = *second - *second % group; *first < *second; ++*first) {
            uint32_t a = addresses->of[*first] / unit, b = addresses->of[*second] / unit;
            bool both_active = addresses->active >> *first & addresses->active >> *second & 1;

            if (both_active && a * unit % BANK_ROW_BYTES == b * unit % BANK_ROW_BYTES &&
                (a != b || site->kind == SITE_SHARED_ATOMIC))
                return true;
        }
    }
    return false;
}

/* Returns whether they are on the very same word. */
static bool word_collision(const struct wording *wording, const struct tile *tile)
{
    struct lane_addresses addresses = lane_addresses_read(wording->site->lane_addresses);
    unsigned first, second;

    if (!find_collision(wording->site, &addresses, &first, &second)) {
        text_add(wording->advice, ". ");
        return false;
    }

    uint32_t a = addresses.of[first] - tile->start, b = addresses.of[second] - tile->start;

    text_printf(wording->advice, ": lanes %u and %u ", first, second);
    if (a == b)
        text_add(wording->advice, "update the same word. ");
    else
        text_printf(wording->advice, "are %s B apart%s. ", units_count(MAX(a, b) - MIN(a, b)).text,
                    tile->row_bytes && a / tile->row_bytes == b / tile->row_bytes
                        ? " in the same row"
                        : "");
    return a == b;
}

static bool has_short_stride(const struct site_record *site)
{
    return site && stride_of(site) > site->width_bytes && stride_of(site) <= SHORT_STRIDE_BYTES;
}

static void word_closing_up(struct text *advice, const struct site_record *site)
{
    if (site->width_bytes > BANK_BYTES)
        text_printf(advice,
                    "Make the lanes' stride %u B: let neighbouring lanes take neighbouring "
                    "vectors, and each lane its next one after all of theirs.",
                    site->width_bytes);
    else
        text_add(advice, "Let neighbouring lanes use neighbouring words: an array for each field, "
                         "or an index without gaps.");
}

static void word_atomics(struct text *advice)
{
    text_add(advice, "Lanes that update one bank take turns, even on one word. Keep a copy of the "
                     "counters for each lane, or combine equal addresses first.");
}

static void word_no_layout(const struct wording *wording, const struct tile *tile)
{
    const struct site_record *site = wording->site;

    text_add(wording->advice, "No pad or swizzle helps");
    if (word_collision(wording, tile) || (site->kind == SITE_SHARED_ATOMIC && !stride_of(site)))
        word_atomics(wording->advice);
    else if (has_short_stride(site))
        word_closing_up(wording->advice, site);
    else if (stride_of(site) > site->width_bytes)
        text_add(wording->advice, "Change which lane takes which element, so that neighbouring "
                                  "lanes use neighbouring words.");
    else
        text_add(wording->advice, "If the data choose the index, sort them, or keep a copy of the "
                                  "table for each bank.");
}

/* ---- Where nothing was tested ---- */

/* ldmatrix and stmatrix, or the LDSM and STSM that they become. */
static bool is_matrix_access(const char *instruction)
{
    return instruction && (strstr(instruction, "matrix") || string_starts(instruction, "LDSM") ||
                           string_starts(instruction, "STSM"));
}

static void word_guess(const struct wording *wording)
{
    const struct site_record *site = wording->site;
    bool is_matrix = site && is_matrix_access(site->instruction);

    if (wording->access == SITE_SHARED_ATOMIC && stride_of(site) == 0)
        word_atomics(wording->advice);
    else if (has_short_stride(site) && !is_matrix)
        word_closing_up(wording->advice, site);
    else
        text_printf(wording->advice,
                    "Untested: if lanes walk down a column, pad each row by %s, or swizzle it.",
                    is_matrix ? "16 bytes" : "the width of the array's widest access");
}

static void word_advice(const struct wording *wording)
{
    struct remedies remedies = remedies_of(wording->variant, wording->finding);

    if (remedies.count > 0) {
        word_remedies(wording->advice, &remedies);
        if (!remedies.tile.row_bytes && has_short_stride(wording->site))
            text_add(wording->advice, " An index without gaps between lanes would do too.");
    } else if (remedies.tested) {
        word_no_layout(wording, &remedies.tile);
    } else {
        word_guess(wording);
    }
    if (remedies.tested)
        word_other_array(wording, &remedies.tile);
}

/* For a number up to 32. */
static const char *article_of(const char *number)
{
    return *number == '8' || string_equal(number, "11") || string_equal(number, "18") ? "an" : "a";
}

void word_conflicts(const struct wording *wording)
{
    const struct site_record *site = wording->site;
    const char *access = access_word(wording);
    struct conflicts all = conflicts_of(wording->variant, wording->access);

    word_advice(wording);
    if (!site || site->wavefronts <= site->conflicts) {
        text_printf(wording->evidence,
                    "shared %ss take %sx the wavefronts that they need: %s "
                    "conflicts per launch.",
                    access, ways_text(all.ways).text, units_short_count(all.count.value).text);
        if (all.count.source == SOURCE_MEASURED && !wording->variant->launches->simulated)
            text_add(wording->advice, " `warpstat run --counters both` finds the line.");
        return;
    }

    double ways = (double)site->wavefronts / (double)(site->wavefronts - site->conflicts);
    if (ways >= ARCH_WARP_THREADS)
        text_printf(wording->evidence, "all 32 lanes of this %s hit one bank", access);
    else
        text_printf(wording->evidence, "this %s has %s %s-way bank conflict", access,
                    article_of(ways_text(ways).text), ways_text(ways).text);
    end_with_stride(wording);
}
