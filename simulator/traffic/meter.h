/*
 * The life of a launch's traffic: each thread has a meter, which follows the blocks that it runs.
 */
#pragma once

#include "simulator/traffic/dram.h"
#include "simulator/traffic/footprint.h"
#include "simulator/traffic/margins.h"
#include "simulator/traffic/tally.h"
#include "simulator/traffic/witness.h"

/* The caller fills in all but the last three. */
struct traffic {
    uint32_t grid[3], block_warps;
    uint64_t resident_blocks; /* on the whole GPU */
    uint64_t l2_bytes;
    struct request_rule *rules; /* by site */
    bool *is_ignored;           /* by site: its counts will be left out */
    size_t site_count;
    cost_function *cost_of;
    const struct sample *sample; /* NULL where the whole grid runs in order */
    unsigned thread_count;
    bool blocks_communicate;                 /* so one may read what another has just written */
    bool has_atomic_counter, has_work_queue; /* see struct ir_needs */
    bool has_witnesses;

    struct dram_model *model;
    struct block_totals *sampled; /* by turn, up to MAX_COMPARED_BLOCKS */
    struct witness *witnesses;    /* WITNESSES of them, or NULL */
};

/* False when memory runs out; close it either way. */
bool traffic_open(struct traffic *traffic);
void traffic_close(struct traffic *traffic);

/* Zeroed memory that lives as long as its owner. It does not return on failure. */
typedef void *meter_allocator(void *owner, size_t count, size_t size);

struct meter {
    const struct traffic *traffic;
    meter_allocator *allocate;
    void *owner;

    struct tally *tallies; /* by site */
    ARRAY(struct footprint *) footprints;
    struct dram_feed *feed;
    struct metered_block *blocks; /* all that it has made */

    bool saw_uneven_work; /* among the sampled blocks of the grid's inside */
    uint64_t finished[SAMPLE_STRATA];
    struct sim_counts *counts[SAMPLE_STRATA]; /* by site; all in the first unless sampled */
};

/* One block at a time; a thread needs another only while that one waits. */
struct metered_block {
    struct trace trace;
    uint64_t writer; /* whose writes it can read back at no cost */
    uint64_t turn;
    uint32_t stratum;
    bool is_scout;
    struct witness *witness; /* NULL unless it is one */
    struct sim_counts
        *counts; /* by site, in a sample: its own until it ends, in case it never does */
    struct metered_block *next;
};

void meter_open(struct meter *meter, const struct traffic *traffic, meter_allocator *allocate,
                void *owner);
/* Accepts a zeroed meter. Call it before its owner's memory goes. */
void meter_close(struct meter *meter);

/* Of an allocation that the thread meets for the first time. NULL when memory runs out. */
struct footprint *meter_add_footprint(struct meter *meter, uint64_t base, uint64_t bytes,
                                      bool in_host_memory);
struct metered_block *meter_add_block(struct meter *meter);

/* `turn` is the block's place in the order of running. These are false when memory runs out. */
bool meter_begin_block(struct meter *meter, struct metered_block *block, const uint32_t index[3],
                       uint64_t turn);
/* Of a scout only the first warp runs, to show where its addresses lie. This chooses its index. */
bool meter_begin_scout(struct meter *meter, struct metered_block *block, uint64_t turn,
                       uint32_t index[3]);
/* The block gives way to another. */
void meter_pause_block(struct meter *meter, struct metered_block *block);
bool meter_end_block(struct meter *meter, struct metered_block *block);
/* Of a sampled block that has ended. */
void meter_note_work(struct meter *meter, const struct metered_block *block,
                     const double work[SIM_WORK_COUNT]);
/* After the thread's last block, and before it waits for another thread. */
bool meter_flush(struct meter *meter);

uint64_t meter_blocks_finished(const struct meter *meter);
