/* Puts each finding into words: the evidence, and one concrete next step. */
#include "profiler/views/report/prose.h"

#include <math.h>

#include "analysis/profile/remedies.h"
#include "profiler/views/report/advice/wording.h"

#define SECTOR_BYTES 32
#define MOST_CALLERS_SHOWN 3

const char *access_word(const struct wording *wording)
{
    return strchr(site_kind_text(wording->access), ' ') + 1;
}

uint64_t stride_of(const struct site_record *site)
{
    if (!site || !site->has_stride)
        return 0;
    return site->stride_bytes < 0 ? -(uint64_t)site->stride_bytes : (uint64_t)site->stride_bytes;
}

void end_with_stride(const struct wording *wording)
{
    if (stride_of(wording->site))
        text_printf(wording->evidence, " (stride %s B)",
                    units_count((double)stride_of(wording->site)).text);
    text_add(wording->evidence, ".");
}

double block_threads(const struct variant *variant)
{
    const struct launches *launches = variant->launches;

    return launches ? (double)launches->block[0] * launches->block[1] * launches->block[2] : 0;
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
    if (stride <= site->width_bytes)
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

static void word_little_reuse(const struct wording *wording)
{
    struct reuse reuse = reuse_of(wording->variant);
    bool is_shared = reuse.access == SITE_SHARED_LOAD;

    text_printf(wording->evidence,
                "loads each value from %s memory %s times, and does %s flop%s with each.",
                is_shared ? "shared" : "global", units_short_count(round(reuse.times_loaded)).text,
                ways_text(reuse.flops_per_value).text,
                string_equal(ways_text(reuse.flops_per_value).text, "1") ? "" : "s");
    text_add(wording->advice, is_shared ? "Let each thread compute a larger tile of results, so "
                                          "that it uses what it has loaded again from registers."
                                        : "Stage tiles in shared memory, and let each thread "
                                          "compute several results from what it has loaded.");
}

static void word_small_grid(const struct wording *wording)
{
    const struct launches *launches = wording->variant->launches;
    double blocks = launches_blocks(launches), multiprocessors = launches->device->sm_count;

    text_printf(wording->evidence,
                "%s block%s for %.0f multiprocessors: %s of the GPU stands idle.",
                units_count(blocks).text, units_plural(blocks), multiprocessors,
                units_percent(100 * launches_idle_share(launches)).text);
    text_printf(wording->advice,
                "Unless other streams fill it, split the work into a multiple of %.0f blocks, or "
                "into many more.",
                multiprocessors);
}

/* The most registers with which another block fits; 0 if something else keeps it out. */
static double registers_for_another_block(const struct variant *variant)
{
    double registers = variant_value(variant, METRIC_REGISTERS);
    uint32_t now = blocks_that_fit(variant, registers, 0);

    for (uint32_t fewer = (uint32_t)fmin(fmax(registers, 0), UINT8_MAX); fewer > 0; fewer--)
        if (blocks_that_fit(variant, fewer, 0) > now)
            return fewer;
    return 0;
}

/* A cap below what the compiler chose is paid for in spills, so none is ever advised. */
static void word_low_occupancy(const struct wording *wording)
{
    const struct variant *variant = wording->variant;
    const char *limiter = variant->occupancy_limiter ? variant->occupancy_limiter : "";
    double shared =
        variant_value(variant, METRIC_SHARED_BYTES) + variant->launches->dynamic_shared_bytes;
    double fewer = registers_for_another_block(variant);

    text_printf(wording->evidence, "occupancy is %s", cell_occupancy(variant).text);
    text_add(wording->advice, "If it waits on memory, ");
    if (strstr(limiter, "register")) {
        text_printf(wording->evidence, ", limited by %s registers per thread.",
                    cell_registers(variant).text);
        text_add(wording->advice, "give each thread a smaller tile");
        if (fewer > 0)
            text_printf(wording->advice, ": another block fits at %.0f registers", fewer);
        text_add(wording->advice, ". Capping them would only spill.");
    } else if (strstr(limiter, "shared")) {
        text_printf(wording->evidence, ", limited by %s of shared memory per block.",
                    units_bytes(shared).text);
        text_add(wording->advice, "use a smaller tile.");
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

/* Triton's users choose sizes, and its compiler chooses the rest. NULL where the advice stands. */
static const char *triton_advice(enum finding_kind kind)
{
    static const char *const advice[FINDING_KIND_COUNT] = {
        [FINDING_UNCOALESCED_LOADS] = "Make the last axis of the block of pointers contiguous, and "
                                      "say so with tl.max_contiguous.",
        [FINDING_UNCOALESCED_STORES] = "Make the last axis of the block of pointers contiguous, "
                                       "and say so with tl.max_contiguous.",
        [FINDING_LITTLE_REUSE] = "Use larger block sizes, and tl.dot for products.",
        [FINDING_REREADS] = "Use larger block sizes, or group the programs that share data.",
        [FINDING_SMALL_GRID] = "Use smaller block sizes, or split the reduction among programs.",
        [FINDING_LOW_OCCUPANCY] = "If it waits on memory, try smaller block sizes or other "
                                  "num_stages.",
    };

    if (finding_is_of_conflicts(kind))
        return "Triton chose this layout, for tl.dot or to move values between threads. Try other "
               "block sizes or num_warps, or do without a transpose.";
    return advice[kind];
}

/* The caller of a library chooses only what to pass it, and how often. */
static const char *library_advice(enum finding_kind kind)
{
    switch (kind) {
    case FINDING_NEAR_DRAM_PEAK:
    case FINDING_HOST_MEMORY:
    case FINDING_SHORT_LAUNCHES:
        return NULL;
    case FINDING_UNCOALESCED_LOADS:
    case FINDING_UNCOALESCED_STORES:
        return "It is a library's kernel: if the call has strided data or works along another "
               "axis, try contiguous data and the last axis. Otherwise the pattern is the "
               "library's own.";
    case FINDING_SMALL_GRID:
        return "It is a library's kernel: give each call more work, as with a larger batch.";
    default:
        return "It is a library's kernel: other sizes or types, or a newer release, may choose a "
               "better one.";
    }
}

static void fit_to_author(const struct wording *wording)
{
    enum finding_kind kind = wording->finding->kind;
    const char *advice = NULL;

    if (wording->author == AUTHOR_LIBRARY)
        advice = library_advice(kind);
    else if (wording->author == AUTHOR_TRITON)
        advice = triton_advice(kind);
    if (!advice)
        return;
    text_clear(wording->advice);
    text_add(wording->advice, advice);
}

static void word_cost(const struct wording *wording)
{
    const struct finding_cost *cost = &wording->finding->cost;
    const struct launches *launches = wording->variant->launches;

    if (cost->lengthens_floor && cost->share > 0)
        text_printf(wording->evidence, " That is " MARK_SIMULATED "%s of its busiest resource, %s.",
                    units_percent(100 * cost->share).text,
                    floor_resource_name(&launches->floor, cost->resource));
}

const char *prose_callers(struct place place, struct arena *arena)
{
    struct text callers = {0};

    for (size_t shown = 1; (place = place_of_caller(place, arena)).file; shown++) {
        if (shown < MOST_CALLERS_SHOWN || !place.callers)
            text_printf(&callers, ", inlined at %s:%u", path_name(place.file), place.line);
        else if (shown == MOST_CALLERS_SHOWN)
            text_add(&callers, ", ...");
    }

    const char *list = arena_strdup(arena, text_string(&callers));

    text_free(&callers);
    return list ? list : "";
}

static const char *list_calls(const struct site_record *site, struct place at_fault,
                              struct arena *arena)
{
    struct place own = place_of(site, arena);
    const char *callers = prose_callers(own, arena);

    if (own.callers == at_fault.callers)
        return callers + strspn(callers, ", ");
    return arena_printf(arena, "in %s:%u%s", path_name(own.file), own.line, callers);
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
        [FINDING_LITTLE_REUSE] = word_little_reuse,
        [FINDING_SMALL_GRID] = word_small_grid,
        [FINDING_LOW_OCCUPANCY] = word_low_occupancy,
        [FINDING_SHORT_LAUNCHES] = word_short_launches,
    };
    struct finding_words words = {finding_place(variant, finding, arena), "", ""};
    struct text evidence = {0}, advice = {0};
    struct wording wording = {&evidence,
                              &advice,
                              variant,
                              finding,
                              finding->site,
                              finding_accesses[finding->kind],
                              author_of(variant, finding->site)};

    word[finding->kind](&wording);
    word_cost(&wording);
    fit_to_author(&wording);
    if (finding->site)
        words.calls = list_calls(finding->site, words.place, arena);
    if (words.place.file)
        words.place_text =
            arena_printf(arena, "%s:%u", path_name(words.place.file), words.place.line);
    words.evidence = arena_strdup(arena, text_string(&evidence));
    words.advice = arena_strdup(arena, text_string(&advice));
    text_free(&evidence);
    text_free(&advice);
    return words;
}
