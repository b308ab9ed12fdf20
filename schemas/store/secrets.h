/* Keeps passwords and tokens out of profiles, which people share. */
#pragma once

#include "base/arena.h"

/*
 * A shell command with *** for the value of each option and assignment that is named like a
 * secret, and for each password in a URL. Words without one stay as they are. Returns NULL for
 * NULL, and when memory runs out.
 */
const char *secrets_mask(struct arena *arena, const char *command);
