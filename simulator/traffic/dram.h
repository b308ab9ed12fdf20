/*
 * A launch's DRAM traffic, from the traces of its blocks. Those of a whole grid are replayed in the
 * order of launch, whichever thread ran them; those of a sample are extrapolated.
 */
#pragma once

#include "simulator/traffic/footprint.h"
#include "simulator/traffic/outcome.h"
#include "simulator/traffic/trace.h"

enum dram_coverage {
    DRAM_GRID_ON_ONE_THREAD,
    DRAM_GRID_ON_THREADS, /* each takes the next blocks in order */
    DRAM_GRID_AS_SAMPLE,  /* all blocks in any order, unless a budget stops them */
    DRAM_SAMPLE,
};

struct dram_model;

/* NULL when memory runs out. */
struct dram_model *dram_create(const struct dram_launch *launch, enum dram_coverage coverage);
/* Accepts NULL. */
void dram_free(struct dram_model *model);

/* One thread's way into the model. Zero it, and set `model`. */
struct dram_feed {
    struct dram_model *model;
    struct batch *batch; /* finished blocks that follow each other */
    line_accesses scratch;
    struct merger merger;
};

/*
 * Readies a trace, which is zeroed or was used before. `turn` is the block's place in the order of
 * running. These are false when memory runs out.
 */
bool dram_begin_block(struct dram_feed *feed, struct trace *trace, const uint32_t block[3],
                      uint64_t turn);
/* Scouts follow the other blocks, and take their turns from 0 again. */
bool dram_begin_scout(struct dram_feed *feed, struct trace *trace, const uint32_t block[3],
                      uint64_t turn);
bool dram_end_block(struct dram_feed *feed, struct trace *trace);
/* Hands in what the feed holds. Call it before waiting for other threads, and at the end. */
bool dram_flush(struct dram_feed *feed);
void dram_feed_free(struct dram_feed *feed);

/* Whether so many blocks wait for an earlier one that no more should be started. */
bool dram_is_backlogged(const struct dram_model *model);

/* How many more blocks it takes to learn how addresses move. Not while any block runs. */
unsigned dram_scouts_wanted(const struct dram_model *model);

/*
 * After every block has ended. Fills in `dram`, but for its host bytes. False when memory runs out.
 */
bool dram_conclude_grid(struct dram_model *model, struct distinct_sectors exact,
                        struct sim_dram *dram, struct site_outcome *sites);
bool dram_conclude_sample(struct dram_model *model, struct sim_dram *dram,
                          struct site_outcome *sites);
