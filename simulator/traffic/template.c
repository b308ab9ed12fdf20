#include "simulator/traffic/template.h"

#include <math.h>

#include "base/macros.h"

#define MAX_BUCKET_BITS 12

static size_t bucket_of(const struct piece *piece, uint32_t hash)
{
    return (uint64_t)hash >> (32 - piece->bucket_bits);
}

static bool sort_into_buckets(struct piece *piece)
{
    line_accesses unsorted = piece->accesses;

    piece->bucket_bits = MIN(63 - __builtin_clzll(unsorted.count), MAX_BUCKET_BITS);

    size_t buckets = (size_t)1 << piece->bucket_bits;
    uint32_t *starts = piece->bucket_starts = calloc(buckets + 1, sizeof *starts);
    struct line_access *sorted = starts ? malloc(unsorted.count * sizeof *sorted) : NULL;

    if (!sorted)
        return false;
    piece->lowest_line = UINT64_MAX;
    piece->first_time = UINT32_MAX;
    array_each (access, &unsorted) {
        starts[bucket_of(piece, line_hash(access->line))]++;
        piece->lowest_line = MIN(piece->lowest_line, access->line);
        piece->sectors += count_sectors(access->read | access->written);
        piece->first_time = MIN(piece->first_time, access->time);
        piece->last_time = MAX(piece->last_time, access->time);
        piece->reads |= access->read != 0;
        piece->writes |= access->written != 0;
    }
    for (size_t bucket = 1; bucket <= buckets; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (size_t i = unsorted.count; i--;)
        sorted[--starts[bucket_of(piece, line_hash(unsorted.items[i].line))]] = unsorted.items[i];
    piece->accesses = (line_accesses){sorted, unsorted.count, unsorted.count};
    array_free(&unsorted);
    return true;
}

static bool split_into_pieces(struct template *template, const struct movement *movement)
{
    struct merger *merger = calloc(1, sizeof *merger);
    bool fits = merger != NULL;

    for (uint32_t group = 0; fits && group < movement->groups.count; group++)
        fits = array_push(&template->pieces, (struct piece){group});
    for (size_t i = 0; fits && i < template->probe->accesses.count; i++) {
        struct line_access access = template->probe->accesses.items[i];

        access.site = movement->group_of_site[access.site];
        fits = accesses_merge(&template->pieces.items[access.site].accesses, merger, access, false);
    }
    free(merger);
    return fits;
}

bool template_make(struct template *template, const struct probe *probe,
                   const struct movement *movement)
{
    size_t count = 0;

    *template = (struct template){probe};
    if (!split_into_pieces(template, movement))
        return false;
    array_each (piece, &template->pieces)
        if (piece->accesses.count)
            template->pieces.items[count++] = *piece;
    template->pieces.count = count;
    array_each (piece, &template->pieces)
        if (!sort_into_buckets(piece))
            return false;
    return true;
}

void template_free(struct template *template)
{
    array_each (piece, &template->pieces) {
        array_free(&piece->accesses);
        free(piece->bucket_starts);
    }
    array_free(&template->pieces);
}

/* Of sectors that have moved `phase` sectors along a line, those in that line or in the next. */
struct line_part {
    unsigned phase;
    bool is_next_line;
};

static unsigned part_of(unsigned sectors, struct line_part part)
{
    return sectors << part.phase >> (part.is_next_line ? LINE_SECTORS : 0) & ALL_SECTORS;
}

/* The hash is linear, so the lines that are kept after a move lie in one run of buckets. */
static bool add_kept(const struct piece *piece, uint64_t lines, struct line_part part,
                     unsigned thinning, line_accesses *accesses)
{
    size_t buckets = (size_t)1 << piece->bucket_bits, count = piece->accesses.count;
    uint32_t least_hash = -line_hash(lines);
    size_t first = bucket_of(piece, least_hash);
    size_t last =
        ((uint64_t)least_hash + greatest_kept_hash(thinning)) >> (32 - piece->bucket_bits);
    size_t begin = piece->bucket_starts[first];
    size_t end = last < buckets ? piece->bucket_starts[last + 1]
                                : count + MIN(piece->bucket_starts[last + 1 - buckets], begin);

    if (!array_reserve(accesses, end - begin))
        return false;
    for (size_t i = begin; i < end; i++) {
        struct line_access access = piece->accesses.items[i < count ? i : i - count];

        access.line += lines;
        access.read = part_of(access.read, part);
        access.written = part_of(access.written, part);
        if (line_is_kept(access.line, thinning) && (access.read || access.written))
            accesses->items[accesses->count++] = access;
    }
    return true;
}

static bool add_moved(const struct piece *piece, int64_t sectors, unsigned thinning,
                      line_accesses *accesses)
{
    unsigned phase = (uint64_t)sectors % LINE_SECTORS;
    uint64_t lines = (sectors - phase) / LINE_SECTORS;

    return add_kept(piece, lines, (struct line_part){phase, false}, thinning, accesses) &&
           (!phase ||
            add_kept(piece, lines + 1, (struct line_part){phase, true}, thinning, accesses));
}

/* Accesses that shared a line in the template still do, wherever it is drawn. */
static bool add_scattered(const struct piece *piece, const struct group *group,
                          const struct target *target, uint64_t repeat, line_accesses *accesses)
{
    uint64_t seed = scramble(target->ordinal + (repeat << 40));
    size_t first = accesses->count;

    if (!add_kept(piece, seed, (struct line_part){0}, target->thinning, accesses))
        return false;
    for (size_t i = first; i < accesses->count; i++) {
        uint64_t chance = scramble((uint32_t)accesses->items[i].line ^ seed << 32);
        const uint64_t *ends = &group->quantiles[chance % QUANTILES];

        accesses->items[i].line =
            nearby_kept_line(ends[0] + chance / QUANTILES % (ends[1] - ends[0] + 1),
                             target->thinning, scramble(chance));
    }
    return true;
}

static int64_t predicted_sector(const struct strides *strides, const uint32_t block[3])
{
    return (int64_t)floor(strides_predict(strides, block) / SECTOR_BYTES);
}

/* A guess: each block has lines of its own, as far as the allocation has room for them. */
static int64_t guess_lines(const struct piece *piece, const struct group *group,
                           const struct target *target)
{
    double step = (double)piece->accesses.count;

    if (place_allocation(group->low) == place_allocation(group->high))
        step = fmin(step, (double)group->allocation_bytes / LINE_BYTES /
                              (double)grid_blocks(target->launch->grid));
    return (int64_t)((group->allocation << LINE_OFFSET_BITS) - piece->lowest_line) +
           (int64_t)(step * (double)target->ordinal);
}

static int64_t sectors_moved(const struct template *template, const struct piece *piece,
                             const struct target *target)
{
    const struct group *group = &target->movement->groups.items[piece->group];
    const struct dram_launch *launch = target->launch;
    const uint32_t *from = template->probe->block;

    switch (group->motion) {
    case MOTION_STRIDED:
        return predicted_sector(&group->strides, target->block) -
               predicted_sector(&group->strides, from);
    case MOTION_LOCAL:
        return LINE_SECTORS *
               (int64_t)(first_local_line(launch, target->ordinal) -
                         first_local_line(launch, block_ordinal(launch->grid, from)));
    default:
        return LINE_SECTORS * guess_lines(piece, group, target);
    }
}

static uint32_t clamp_time(double time)
{
    return (uint32_t)fmin(time, UINT32_MAX);
}

/* Of the accesses from `first` on, keeps the early `share` of the piece's, and retimes them. */
static void retime(line_accesses *accesses, size_t first, const struct piece *piece, double share,
                   double delay, double pace)
{
    double end = piece->first_time + share * (piece->last_time - piece->first_time + 1.0);
    size_t count = first;

    for (size_t i = first; i < accesses->count; i++) {
        struct line_access access = accesses->items[i];

        if (access.time < end) {
            access.time = clamp_time(delay + pace * access.time);
            accesses->items[count++] = access;
        }
    }
    accesses->count = count;
}

/* `length` is the target block's duration over the template's. Each piece is spread over it. */
static bool add_piece(const struct template *template, const struct piece *piece,
                      const struct target *target, double length, line_accesses *accesses)
{
    const struct group *group = &target->movement->groups.items[piece->group];
    struct stretch stretch = piece_stretch(template, piece, target);
    bool scatters = group->motion == MOTION_SCATTERED;
    int64_t sectors = scatters ? 0 : sectors_moved(template, piece, target);

    for (uint64_t repeat = 0; (double)repeat < stretch.repeats; repeat++) {
        size_t first = accesses->count;
        double pace = length / stretch.repeats;

        if (scatters ? !add_scattered(piece, group, target, repeat, accesses)
                     : !add_moved(piece, sectors, target->thinning, accesses))
            return false;
        if (length != 1 || stretch.repeats != 1)
            retime(accesses, first, piece, stretch.repeats - (double)repeat,
                   pace * (double)repeat * template->probe->duration, pace);
        sectors += stretch.sectors_apart;
    }
    return true;
}

/* By the piece that has the most accesses in the target. */
static double relative_length(const struct template *template, const struct target *target)
{
    double most = 0, length = 1;

    array_each (piece, &template->pieces) {
        double repeats = piece_stretch(template, piece, target).repeats;

        if (repeats * (double)piece->accesses.count > most) {
            most = repeats * (double)piece->accesses.count;
            length = repeats;
        }
    }
    return length;
}

bool template_move(const struct template *template, const struct target *target,
                   line_accesses *accesses, uint32_t *duration)
{
    double length = relative_length(template, target);

    *duration = clamp_time(length * template->probe->duration);
    array_each (piece, &template->pieces)
        if (!add_piece(template, piece, target, length, accesses))
            return false;
    return true;
}
