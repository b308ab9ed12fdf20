/* libFuzzer's entry points for the decoder and the machine-code front end. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* An input is instructions, and then one byte that is the architecture's number. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Changes whole instructions and single fields, since most other changes only stop the decoder. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
