/* What `warpstat diff` shows, and the words that its formats for people share. */
#pragma once

#include "analysis/profile/compare/gate.h"
#include "profiler/views/report/cells.h"

struct sheet {
    const struct comparison *comparison;
    const struct gate *gate;
    bool all;           /* what has not changed, too */
    size_t top;         /* the most kernels to show people */
    const char **names; /* a short one for each lineage */
};

void sheet_write_table(struct output *out, const struct sheet *sheet);
void sheet_write_markdown(struct output *out, const struct sheet *sheet);
void sheet_write_html(struct output *out, const struct sheet *sheet);
void sheet_write_json(struct output *out, const struct sheet *sheet);
void sheet_write_csv(struct output *out, const struct sheet *sheet);

/* Sets `names`, in `arena`. False when memory runs out. */
bool sheet_name_kernels(struct sheet *sheet, struct arena *arena);
/* Whether the lineage gets a table, if there is room. */
bool sheet_has_table(const struct sheet *sheet, const struct lineage *lineage);
/* The metrics that its table has rows for, in order. Returns their number. */
size_t sheet_rows(const struct sheet *sheet, const struct lineage *lineage,
                  enum metric rows[METRIC_COUNT]);

enum style verdict_style(enum verdict verdict);
struct cell sheet_value_cell(enum metric metric, struct figure figure);
struct cell sheet_change_cell(const struct sheet *sheet, enum metric metric, struct change change);
const char *sheet_outcome_text(enum outcome outcome);

/* Each appends to the text, and may append nothing. They hold the user's names as they are. */
void sheet_add_headline(struct text *text, const struct sheet *sheet);
void sheet_add_origin(struct text *text, const struct revision *revision);
void sheet_add_setting(struct text *text, const struct variant *variant);

/* Calls `say` with each remark on one kernel, or with NULL on the comparison as a whole. */
void sheet_remarks(const struct sheet *sheet, const struct lineage *lineage, struct output *out,
                   void (*say)(struct output *out, const char *remark));

/* Calls `write` for each kernel that gets a table. */
void sheet_tables(const struct sheet *sheet, struct output *out,
                  void (*write)(struct output *out, const struct sheet *sheet,
                                const struct lineage *lineage, const char *name));

/* Writes an item of a list. `name` is a kernel's, or NULL. */
typedef void (*sheet_item_writer)(struct output *out, const char *name, const char *remark);

/* The kernels that only one revision has, under a heading if there are any. */
void sheet_unpaired(const struct sheet *sheet, struct output *out, const char *heading,
                    sheet_item_writer say);
/* Where the rule is breached, or cannot be judged. */
void sheet_failures(const struct sheet *sheet, const struct rule *rule, struct output *out,
                    sheet_item_writer say);
