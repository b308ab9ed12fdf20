#include "tests/unit/analysis/binary/sample.h"

#include <stdio.h>

#include "base/file.h"
#include "tests/unit/unit.h"

struct text sample_read(const char *name)
{
    struct text bytes = {0};
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", SAMPLES, name);
    assert_true(file_read(path, MIB, &bytes, NULL));
    return bytes;
}
