/* Says what tracing lost, or cost another profiler. For the recorder's draining thread alone. */
#pragma once

#include <stdint.h>

/* Adds the records that CUPTI has dropped to the process's count. */
void losses_count_drops(void);

/* For the end, with what was owed before the last flush. Adds at most one note. */
void losses_note_rivalry(uint64_t expected_records);

/* For when another client has just been found to have finalized CUPTI. */
void losses_note_finalized(void);
