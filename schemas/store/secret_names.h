/* Tells the names of secrets from those of ordinary options and variables. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* True for --api-key, HF_TOKEN and db.passWord; false for --max-tokens and --key-file. */
bool secret_name_matches(const char *name, size_t length);
