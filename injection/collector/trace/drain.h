/* Takes the records that CUPTI still holds. Never call it in a buffer or resource callback. */
#pragma once

/* Takes those that are complete, unless that is unsafe at the moment. */
void drain_early(void);

/* The same before a context is destroyed, for which it waits longer. */
void drain_before_teardown(void);

/* Takes the unfinished ones too, as the process ends. */
void drain_finally(void);
