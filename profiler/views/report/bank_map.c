#include "profiler/views/report/bank_map.h"

#include "analysis/profile/remedies.h"
#include "profiler/formats/html.h"
#include "profiler/formats/units.h"
#include "profiler/views/report/prose.h"

#define BANKS 32
#define BANK_BYTES 4
#define MOST_LANE_BANKS 4

struct bank_map {
    struct lane_addresses addresses;
    unsigned lane_banks; /* that each lane takes */
    unsigned wavefront_count;
    unsigned wavefront_of[REQUEST_LANES];
    bool is_extra[REQUEST_LANES]; /* by wavefront: its lanes had to wait for others */
};

static bool is_active(const struct bank_map *map, unsigned lane)
{
    return map->addresses.active >> lane & 1;
}

static uint32_t word_of(const struct bank_map *map, unsigned lane)
{
    uint32_t word = map->addresses.of[lane] / BANK_BYTES;

    return word - word % map->lane_banks;
}

/* A lane joins an earlier one on the same word, or else waits for all those on the same bank. */
static unsigned find_wavefront(const struct bank_map *map, unsigned first_lane, unsigned lane,
                               unsigned first_wavefront, bool broadcasts)
{
    unsigned wavefront = first_wavefront;

    for (unsigned other = first_lane; other < lane; other++) {
        if (!is_active(map, other) || word_of(map, other) % BANKS != word_of(map, lane) % BANKS)
            continue;
        if (broadcasts && word_of(map, other) == word_of(map, lane))
            return map->wavefront_of[other];
        wavefront = MAX(wavefront, map->wavefront_of[other] + 1);
    }
    return wavefront;
}

static struct bank_map deal_lanes(const struct site_record *site, struct lane_addresses addresses)
{
    struct bank_map map = {addresses, MIN(MAX(site->width_bytes / BANK_BYTES, 1), MOST_LANE_BANKS)};
    unsigned group = lanes_per_wavefront(site), first_wavefront = 0;

    for (unsigned lane = 0; lane < REQUEST_LANES; lane++) {
        if (lane % group == 0)
            first_wavefront = map.wavefront_count;
        if (!is_active(&map, lane))
            continue;

        unsigned wavefront = find_wavefront(&map, lane - lane % group, lane, first_wavefront,
                                            site->kind != SITE_SHARED_ATOMIC);

        map.wavefront_of[lane] = wavefront;
        map.is_extra[wavefront] = wavefront > first_wavefront;
        map.wavefront_count = MAX(map.wavefront_count, wavefront + 1);
    }
    return map;
}

static void write_cells(struct json *json, const struct bank_map *map, unsigned wavefront)
{
    uint32_t left = 0;

    for (unsigned lane = 0; lane < REQUEST_LANES; lane++)
        if (is_active(map, lane) && map->wavefront_of[lane] == wavefront)
            left |= 1U << lane;
    json_array(json, "cells");
    while (left) {
        unsigned first = __builtin_ctz(left);

        json_object(json, NULL);
        json_integer(json, "bank", word_of(map, first) % BANKS);
        json_integer(json, "banks", map->lane_banks);
        json_integer(json, "address", map->addresses.of[first]);
        json_array(json, "lanes");
        for (unsigned lane = first; lane < REQUEST_LANES; lane++) {
            if (left >> lane & 1 && word_of(map, lane) == word_of(map, first)) {
                json_integer(json, NULL, lane);
                left &= ~(1U << lane);
            }
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

/* `fix` is NULL for the request as it is. */
static void write_map(struct json *json, struct bank_map map, const struct fix *fix)
{
    struct text caption = {0};

    text_printf(&caption, "%u wavefront%s ", map.wavefront_count,
                units_plural(map.wavefront_count));
    text_add(&caption, fix ? "if you " : "now");
    if (fix)
        prose_fix(&caption, fix);
    json_object(json, NULL);
    html_text(json, "caption", text_string(&caption));
    json_array(json, "wavefronts");
    for (unsigned wavefront = 0; wavefront < map.wavefront_count; wavefront++) {
        json_object(json, NULL);
        json_bool(json, "is_extra", map.is_extra[wavefront]);
        write_cells(json, &map, wavefront);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    text_free(&caption);
}

bool bank_map_write(struct json *json, const struct variant *variant, const struct finding *finding)
{
    const struct site_record *site = finding->site;
    struct lane_addresses addresses = lane_addresses_read(site ? site->lane_addresses : NULL);

    if (!site || !addresses.active)
        return false;

    struct remedies remedies = remedies_of(variant, finding);
    const struct fix *fix = &remedies.items[0].fix;

    json_array(json, "banks");
    write_map(json, deal_lanes(site, addresses), NULL);
    if (remedies.count > 0) {
        for (unsigned lane = 0; lane < REQUEST_LANES; lane++)
            addresses.of[lane] =
                fix->tile.start + tile_place(&fix->layout, addresses.of[lane] - fix->tile.start);
        write_map(json, deal_lanes(site, addresses), fix);
    }
    json_end_array(json);
    return true;
}
