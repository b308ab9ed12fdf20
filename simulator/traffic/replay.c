#include "simulator/traffic/replay.h"

#include <math.h>
#include <string.h>

#include "base/macros.h"

/*
 * Streaming kernels end with 0.42 to 0.49 of L2 still unwritten, so dirty lines get 7 ways in 16.
 */
static const struct assumptions {
    double capacity, dirty_capacity; /* as shares of L2 */
    double drift;                    /* by how much a block may be slower or faster than the mean */
    bool is_staggered;               /* the first blocks start at random moments */
} assumptions[SCENARIO_COUNT] = {
    [SCENARIO_LIKELY] = {.capacity = 0.75, .dirty_capacity = 7.0 / 16, .drift = 0.2},
    [SCENARIO_BEST] = {.capacity = 1, .dirty_capacity = 0.5},
    [SCENARIO_WORST] = {.capacity = 0.5, .dirty_capacity = 1.0 / 3, .is_staggered = true},
};

/* A time on the GPU has fractions of an instruction, so that drift shows in short blocks. */
#define TICKS_PER_INSTRUCTION 64
#define NEVER UINT64_MAX

/* A block's accesses, which the scenarios share. */
struct shared_accesses {
    unsigned users;
    size_t count;
    struct line_access items[];
};

/* The room for one resident block. */
struct slot {
    struct shared_accesses *accesses; /* NULL once they have all been made */
    size_t next;
    uint64_t start, pace, end; /* pace: the ticks that an instruction takes */
};

struct gpu_state {
    struct cache cache;
    struct slot *slots;
    /* A tournament of the slots' next events, each time * MAX_RESIDENT_BLOCKS + slot. */
    uint64_t *events;
};

struct replay {
    uint32_t slot_count;
    uint64_t blocks_started;
    struct gpu_state states[SCENARIO_COUNT];
};

struct replay *replay_create(const struct dram_launch *launch, unsigned thinning)
{
    struct replay *replay = calloc(1, sizeof *replay);
    uint32_t slots = launch->resident_blocks;

    if (!replay)
        return NULL;
    replay->slot_count = slots;
    for (unsigned i = 0; i < SCENARIO_COUNT; i++) {
        struct gpu_state *state = &replay->states[i];

        state->slots = calloc(slots, sizeof *state->slots);
        state->events = malloc(2 * sizeof *state->events * slots);
        if (!state->slots || !state->events ||
            !cache_open(&state->cache, assumptions[i].capacity * launch->l2_bytes,
                        assumptions[i].dirty_capacity * launch->l2_bytes, thinning,
                        launch->site_count)) {
            replay_free(replay);
            return NULL;
        }
        memset(state->events, 0xff, 2 * sizeof *state->events * slots);
    }
    return replay;
}

static void release(struct slot *slot)
{
    if (slot->accesses && --slot->accesses->users == 0)
        free(slot->accesses);
    slot->accesses = NULL;
}

void replay_free(struct replay *replay)
{
    for (unsigned i = 0; replay && i < SCENARIO_COUNT; i++) {
        struct gpu_state *state = &replay->states[i];

        for (uint32_t slot = 0; state->slots && slot < replay->slot_count; slot++)
            release(&state->slots[slot]);
        cache_close(&state->cache);
        free(state->slots);
        free(state->events);
    }
    free(replay);
}

static void set_event(const struct replay *replay, struct gpu_state *state, uint32_t index,
                      uint64_t event)
{
    size_t node = replay->slot_count + index;

    for (state->events[node] = event; node > 1; node /= 2)
        state->events[node / 2] = event = MIN(event, state->events[node ^ 1]);
}

/* A slot's next event is its next access, or else its block's end. */
static void schedule(const struct replay *replay, struct gpu_state *state, uint32_t index)
{
    const struct slot *slot = &state->slots[index];
    uint64_t time = slot->accesses
                        ? slot->start + slot->pace * slot->accesses->items[slot->next].time
                        : slot->end;

    set_event(replay, state, index, time * MAX_RESIDENT_BLOCKS + index);
}

/* Makes accesses until some block ends, and gives its slot. False when memory runs out. */
static bool run_until_vacancy(const struct replay *replay, struct gpu_state *state,
                              uint32_t *vacant)
{
    for (;;) {
        uint32_t index = state->events[1] % MAX_RESIDENT_BLOCKS;
        struct slot *slot = &state->slots[index];

        if (!slot->accesses) {
            *vacant = index;
            return true;
        }
        if (!cache_access(&state->cache, slot->accesses->items[slot->next]))
            return false;
        if (++slot->next == slot->accesses->count)
            release(slot);
        schedule(replay, state, index);
    }
}

static bool start_block(struct replay *replay, enum scenario scenario,
                        struct shared_accesses *accesses, uint32_t duration)
{
    const struct assumptions *assumed = &assumptions[scenario];
    struct gpu_state *state = &replay->states[scenario];
    bool is_first_wave = replay->blocks_started < replay->slot_count;
    uint32_t index = replay->blocks_started;
    double chance = (uint32_t)scramble(replay->blocks_started) * 0x1p-32;

    if (!is_first_wave && !run_until_vacancy(replay, state, &index))
        return false;

    struct slot *slot = &state->slots[index];

    slot->pace = lround(TICKS_PER_INSTRUCTION * (1 + assumed->drift * (2 * chance - 1)));
    slot->start = slot->end;
    if (is_first_wave && assumed->is_staggered)
        slot->start = (int64_t)(chance * duration * TICKS_PER_INSTRUCTION);
    slot->end = slot->start + slot->pace * duration;
    slot->next = 0;
    slot->accesses = accesses;
    if (accesses)
        accesses->users++;
    schedule(replay, state, index);
    return true;
}

bool replay_add_block(struct replay *replay, const struct line_access *accesses, size_t count,
                      uint32_t duration)
{
    struct slot holder = {0};
    bool started = true;

    if (count) {
        holder.accesses = malloc(sizeof *holder.accesses + count * sizeof *accesses);
        if (!holder.accesses)
            return false;
        *holder.accesses = (struct shared_accesses){.users = 1, .count = count};
        memcpy(holder.accesses->items, accesses, count * sizeof *accesses);
        duration = MAX(duration, accesses[count - 1].time);
    }
    for (unsigned i = 0; started && i < SCENARIO_COUNT; i++)
        started = start_block(replay, i, holder.accesses, duration);
    replay->blocks_started++;
    release(&holder);
    return started;
}

void replay_thin(struct replay *replay, unsigned thinning)
{
    for (unsigned i = 0; i < SCENARIO_COUNT; i++)
        if (thinning > replay->states[i].cache.thinning)
            cache_thin(&replay->states[i].cache, thinning);
}

bool replay_finish(struct replay *replay)
{
    for (struct gpu_state *state = replay->states; state < replay->states + SCENARIO_COUNT; state++)
        for (uint32_t vacant; state->events[1] != NEVER; set_event(replay, state, vacant, NEVER))
            if (!run_until_vacancy(replay, state, &vacant))
                return false;
    return true;
}

const struct cache *replay_cache(const struct replay *replay, enum scenario scenario)
{
    return &replay->states[scenario].cache;
}

unsigned thinning_for(uint64_t l2_bytes, uint64_t lines)
{
    unsigned thinning = 0;

    while (thinning < MAX_THINNING && l2_bytes / LINE_BYTES >> (thinning + 1) >= lines)
        thinning++;
    return thinning;
}
