/* Watches over a launch that may be long: shows how far it is, and lets Ctrl-C end it. */
#pragma once

#include "injection/device/driver/owner.h"

void progress_begin(void);
/* False when the launch should end. */
bool progress_continues(const struct driver_launch *launch, uint64_t blocks_done, uint64_t blocks);
void progress_end(void);

/* Replaces all but printable ASCII. Accepts NULL. */
void progress_make_printable(char *text);
