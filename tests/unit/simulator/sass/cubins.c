#include "tests/unit/simulator/sass/cubins.h"

#include "base/file.h"
#include "injection/bridge/machine_code.h"

struct loaded_cubin cubin_load(unsigned index)
{
    static const char *const paths[CUBIN_COUNT] = {CUBINS "/kernels.80.cubin",
                                                   CUBINS "/kernels.120.cubin"};
    struct loaded_cubin cubin = {0};

    assert_true(file_read(paths[index], GIB, &cubin.bytes, NULL));
    cubin.code = machine_code_open(cubin.bytes.data, cubin.bytes.length, NULL);
    assert_non_null(cubin.code);
    return cubin;
}

void cubin_unload(struct loaded_cubin *cubin)
{
    machine_code_close(cubin->code);
    text_free(&cubin->bytes);
}
