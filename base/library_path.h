#pragma once

#include <stdbool.h>

/*
 * Whether a source file belongs to the toolkit, the system or an installed library, so that users
 * look for their own line among its callers. False for NULL.
 */
bool path_is_of_library(const char *path);
