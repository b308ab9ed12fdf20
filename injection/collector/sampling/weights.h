/* Tells the profile how many launches each sample stands for. */
#pragma once

/*
 * For the recorder's drain, after the records: it writes what has changed, and marks the classes
 * that ran in graphs.
 */
void weights_update(void);
