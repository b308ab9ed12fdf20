/* Puts each finding into words: the evidence, and one concrete next step. */
#include "profiler/views/report/prose.h"

#include "analysis/binary/arch.h"
#include "profiler/views/report/cells.h"

#define BANK_BYTES 4
#define SECTOR_BYTES 32

struct wording {
    struct text *evidence, *advice;
    const struct variant *variant;
    const struct site_record *site;
    enum site_kind access;
};

/* "load", of "shared load". */
static const char *access_word(const struct wording *wording)
{
    return strchr(site_kind_text(wording->access), ' ') + 1;
}

static uint64_t stride_of(const struct site_record *site)
{
    if (!site || !site->has_stride)
        return 0;
    return site->stride_bytes < 0 ? -(uint64_t)site->stride_bytes : (uint64_t)site->stride_bytes;
}

static void end_with_stride(const struct wording *wording)
{
    if (stride_of(wording->site))
        text_printf(wording->evidence, " (stride %s B)",
                    units_count((double)stride_of(wording->site)).text);
    text_add(wording->evidence, ".");
}

static double block_threads(const struct variant *variant)
{
    const struct launches *launches = variant->launches;

    return launches ? (double)launches->block[0] * launches->block[1] * launches->block[2] : 0;
}

static void word_register_limit(const struct wording *wording)
{
    const struct variant *variant = wording->variant;
    double registers = variant_value(variant, METRIC_REGISTERS);
    double cap = variant_value(variant, METRIC_REGISTER_CAP);
    double bounds = variant_value(variant, METRIC_MAX_BLOCK_THREADS),
           threads = block_threads(variant);

    if (registers >= ARCH_MAX_THREAD_REGISTERS) {
        text_add(wording->evidence, "; it has all 255 registers.");
        text_add(wording->advice,
                 "Give each thread less to hold: a smaller tile, or less unrolling.");
    } else if (cap > 0 && cap < ARCH_MAX_THREAD_REGISTERS && registers >= cap) {
        text_printf(wording->evidence, "; it is capped at %.0f registers.", cap);
        if (threads > 0 && 2 * threads <= bounds && cap * bounds > ARCH_REGISTERS_PER_SM * 0.875)
            text_printf(wording->advice,
                        "Its blocks have %.0f threads: try __launch_bounds__(%.0f).", threads,
                        threads);
        else
            text_add(wording->advice, "Loosen its __launch_bounds__, or raise -maxrregcount.");
    } else {
        text_printf(wording->evidence, "; it uses %.0f registers.", registers);
        text_add(wording->advice,
                 variant_value(variant, METRIC_CALLEE_SPILL_STORE_BYTES) > 0
                     ? "Calls save registers on the stack: inline them with __forceinline__."
                     : "Let the compiler use more with __launch_bounds__(threads, 1), or keep "
                       "fewer values live.");
    }
}

static void word_spills(const struct wording *wording)
{
    const struct variant *variant = wording->variant;
    double bytes = variant_sum(variant, METRIC_SPILL_STORE_BYTES, METRIC_CALLEE_SPILL_STORE_BYTES);

    if (variant_figure(variant, METRIC_SPILL_STORE_BYTES).bound == BOUND_AT_MOST ||
        variant_figure(variant, METRIC_CALLEE_SPILL_STORE_BYTES).bound == BOUND_AT_MOST)
        text_printf(wording->evidence, "may spill up to %s B per thread", units_count(bytes).text);
    else if (bytes > 0)
        text_printf(wording->evidence, "spills %s B per thread", units_count(bytes).text);
    else
        text_add(wording->evidence, variant_value(variant, METRIC_SHARED_SPILL_BYTES) > 0
                                        ? "spills to shared memory"
                                        : "reloads values from its stack");
    if (wording->site)
        text_add(wording->evidence,
                 wording->site->in_loop ? ", inside a loop" : ", outside any loop");
    if (spill_traffic_bytes(variant) > 0)
        text_printf(wording->evidence, ", which moves " MARK_SIMULATED "%s a launch",
                    units_bytes(spill_traffic_bytes(variant)).text);
    word_register_limit(wording);
}

static void word_local_array(const struct wording *wording)
{
    double bytes = variant_value(wording->variant, METRIC_LOCAL_ARRAY_BYTES);
    double loads = variant_value(wording->variant, METRIC_LOCAL_LOAD_REQUESTS);

    if (bytes == 0)
        bytes = variant_value(wording->variant, METRIC_STACK_BYTES);
    text_printf(wording->evidence, "keeps %s%s B per thread of arrays in local memory",
                variant_figure(wording->variant, METRIC_LOCAL_ARRAY_BYTES).bound == BOUND_AT_MOST
                    ? "up to "
                    : "",
                units_count(bytes).text);
    if (loads > 0)
        text_printf(wording->evidence, ", with %s local loads per launch",
                    units_short_count(loads).text);
    text_add(wording->evidence, ".");
    text_add(wording->advice, "Index them with constants only, by unrolling, or move them to "
                              "shared memory.");
}

/* ldmatrix and stmatrix, or the LDSM and STSM that they become. */
static bool is_matrix_access(const char *instruction)
{
    return instruction && (strstr(instruction, "matrix") || string_starts(instruction, "LDSM") ||
                           string_starts(instruction, "STSM"));
}

static const char *conflict_advice(const struct site_record *site)
{
    uint64_t stride = stride_of(site);

    if (site && is_matrix_access(site->instruction))
        return "Pad each row by 16 bytes, or XOR the index of each 16-byte chunk with its row.";
    if (stride == 0)
        return "Pad the rows of a tile that is walked by column, or XOR the column with the row.";
    if (stride < SECTOR_BYTES)
        return "Let neighbouring lanes use neighbouring words: an array for each field, or an "
               "index without gaps.";
    if (site->width_bytes > BANK_BYTES)
        return "Pad each row by the width of one access, or XOR the column with the row.";
    if (site->width_bytes < BANK_BYTES)
        return "Pad each row by 4 bytes, or XOR the column with the row.";
    return "Pad each row by one element, or XOR the column with the row.";
}

/* For a number up to 32. */
static const char *article_of(const char *number)
{
    return *number == '8' || string_equal(number, "11") || string_equal(number, "18") ? "an" : "a";
}

static void word_conflicts(const struct wording *wording)
{
    const struct site_record *site = wording->site;
    const char *access = access_word(wording);
    struct conflicts all = conflicts_of(wording->variant, wording->access);

    if (wording->access == SITE_SHARED_ATOMIC && stride_of(site) == 0)
        text_add(wording->advice,
                 "Lanes that update one bank take turns, even on one word. Keep a copy of "
                 "the counters for each lane, or combine equal addresses first.");
    else
        text_add(wording->advice, conflict_advice(site));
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

static void word_uncoalesced(const struct wording *wording)
{
    const struct site_record *site = wording->site;
    double requests = (double)MAX(site->requests, 1);
    uint64_t stride = stride_of(site);

    text_printf(wording->evidence, "uncoalesced %s: %s sectors per request, not %s",
                access_word(wording), ways_text((double)site->sectors / requests).text,
                ways_text((double)site->ideal_sectors / requests).text);
    end_with_stride(wording);
    if (stride == 0)
        text_add(wording->advice, "Order the data or the indices so that a warp's addresses lie "
                                  "together.");
    else if (stride <= SECTOR_BYTES)
        text_add(wording->advice,
                 "Keep an array for each field, or move whole elements as vectors.");
    else
        text_add(wording->advice,
                 "Let threadIdx.x run along rows, or turn the tile in shared memory.");
}

static void word_near_peak(const struct wording *wording)
{
    text_printf(wording->evidence, "DRAM runs at %s, %s of its peak.",
                cell_dram(wording->variant).text, cell_peak(wording->variant).text);
    text_add(wording->advice, "Only fewer bytes will make it faster: fuse it with a neighbour, or "
                              "use narrower types.");
}

static void word_rereads(const struct wording *wording)
{
    const struct variant *variant = wording->variant;

    text_printf(
        wording->evidence,
        "reads its %s from DRAM %s times over; this %s fetches %s again after it has left L2.",
        units_bytes(variant_value(variant, METRIC_FOOTPRINT_READ_BYTES)).text,
        ways_text(times_read(variant)).text,
        wording->site->kind == SITE_GLOBAL_ATOMIC ? "atomic" : "load",
        units_bytes((double)wording->site->reread_bytes).text);
    text_add(wording->advice, "Use data while it is near: keep it in registers or shared memory, "
                              "take larger tiles, or let neighbouring blocks share it.");
}

static void word_host_memory(const struct wording *wording)
{
    text_printf(wording->evidence, "uses %s of pinned host memory, across the host's bus.",
                units_bytes(variant_value(wording->variant, METRIC_HOST_MEMORY_BYTES)).text);
    text_add(wording->advice,
             "Unless each byte is used just once, copy it to device memory first.");
}

static void word_low_occupancy(const struct wording *wording)
{
    const struct variant *variant = wording->variant;
    const char *limiter = variant->occupancy_limiter ? variant->occupancy_limiter : "";
    double shared =
        variant_value(variant, METRIC_SHARED_BYTES) + variant->launches->dynamic_shared_bytes;

    text_printf(wording->evidence, "occupancy is %s", cell_occupancy(variant).text);
    text_add(wording->advice, "If it waits on memory, ");
    if (strstr(limiter, "register")) {
        text_printf(wording->evidence, ", limited by %s registers per thread.",
                    cell_registers(variant).text);
        text_add(wording->advice, "ask for more blocks per SM in __launch_bounds__.");
    } else if (strstr(limiter, "shared")) {
        text_printf(wording->evidence, ", limited by %s of shared memory per block.",
                    units_bytes(shared).text);
        text_add(wording->advice, "use a smaller tile, or more threads for each.");
    } else {
        text_printf(wording->evidence, ", with blocks of %.0f threads.", block_threads(variant));
        text_add(wording->advice, "launch blocks of 128 or 256 threads.");
    }
}

static void word_short_launches(const struct wording *wording)
{
    const struct launches *launches = wording->variant->launches;

    text_printf(wording->evidence, "%s launches of %s each, no more than it costs to launch one.",
                units_count((double)(launches->count - launches->in_graphs)).text,
                units_duration(launches->traced.median_ns).text);
    text_add(wording->advice, "Give each launch more work, or replay them as a CUDA graph.");
}

struct finding_words prose_finding(const struct variant *variant, const struct finding *finding,
                                   struct arena *arena)
{
    static void (*const word[FINDING_KIND_COUNT])(const struct wording *wording) = {
        [FINDING_SPILLS] = word_spills,
        [FINDING_LOCAL_ARRAY] = word_local_array,
        [FINDING_LOAD_CONFLICTS] = word_conflicts,
        [FINDING_STORE_CONFLICTS] = word_conflicts,
        [FINDING_ATOMIC_CONFLICTS] = word_conflicts,
        [FINDING_COPY_CONFLICTS] = word_conflicts,
        [FINDING_UNCOALESCED_LOADS] = word_uncoalesced,
        [FINDING_UNCOALESCED_STORES] = word_uncoalesced,
        [FINDING_NEAR_DRAM_PEAK] = word_near_peak,
        [FINDING_REREADS] = word_rereads,
        [FINDING_HOST_MEMORY] = word_host_memory,
        [FINDING_LOW_OCCUPANCY] = word_low_occupancy,
        [FINDING_SHORT_LAUNCHES] = word_short_launches,
    };
    struct finding_words words = {.place_text = ""};
    struct text evidence = {0}, advice = {0};

    word[finding->kind](&(struct wording){&evidence, &advice, variant, finding->site,
                                          finding_accesses[finding->kind]});
    if (finding->site)
        words.place = place_of(finding->site, arena);
    if (words.place.file)
        words.place_text =
            arena_printf(arena, "%s:%u", path_name(words.place.file), words.place.line);
    words.evidence = arena_strdup(arena, text_string(&evidence));
    words.advice = arena_strdup(arena, text_string(&advice));
    text_free(&evidence);
    text_free(&advice);
    return words;
}
