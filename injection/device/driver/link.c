/*
 * Linking as the program runs. The result is a cubin from NVIDIA's tools. Without them it is the
 * inputs' PTX in turn, which the simulator links.
 */
#include "base/file.h"
#include "injection/device/driver/code.h"

struct CUlinkState_st {
    struct object object;
    struct compiler_options options;
    ARRAY(struct compiler_input) inputs;
    struct arena contents;
    struct text result;
};

static void release_link(void *object)
{
    CUlinkState state = object;

    array_free(&state->inputs);
    arena_free(&state->contents);
    text_free(&state->result);
}

static struct object_kind link_kind = {release_link};

static CUresult create(CUlinkState *state, struct jit_options options)
{
    struct compiler_options compiling = {0};

    if (!state || code_read_options(options, &compiling) != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_VALUE;
    *state = object_create(&link_kind, sizeof **state, NULL);
    if (!*state)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*state)->options = compiling;
    return CUDA_SUCCESS;
}

static CUresult add_data(CUlinkState state, CUjitInputType type, const char *data, size_t size)
{
    static const enum input_kind kinds[] = {
        [CU_JIT_INPUT_CUBIN] = INPUT_CUBIN,      [CU_JIT_INPUT_PTX] = INPUT_PTX,
        [CU_JIT_INPUT_FATBINARY] = INPUT_FATBIN, [CU_JIT_INPUT_OBJECT] = INPUT_OBJECT,
        [CU_JIT_INPUT_LIBRARY] = INPUT_LIBRARY,
    };

    if ((unsigned)type >= COUNT_OF(kinds))
        return driver_trouble(CUDA_ERROR_NOT_SUPPORTED, CAUSE_UNSUPPORTED_CALL,
                              "Linking NVVM's IR is not simulated.");
    if (type == CU_JIT_INPUT_PTX)
        size = strnlen(data, size);

    struct compiler_input input = {kinds[type], {arena_copy(&state->contents, data, size), size}};
    return input.content.data && array_push(&state->inputs, input) ? CUDA_SUCCESS
                                                                   : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult add_file(CUlinkState state, CUjitInputType type, const char *path)
{
    struct text file = {0};
    CUresult result = file_read(path, IMAGE_ENTRY_LIMIT_BYTES, &file, NULL)
                          ? add_data(state, type, text_string(&file), file.length)
                          : CUDA_ERROR_FILE_NOT_FOUND;

    text_free(&file);
    return result;
}

/* False if any input is not PTX. */
static bool join_ptx(CUlinkState state)
{
    text_clear(&state->result);
    array_each (input, &state->inputs) {
        if (input->kind != INPUT_PTX)
            return false;
        text_append(&state->result, input->content.data, input->content.size);
        text_add(&state->result, "\n");
    }
    text_append(&state->result, "", 1);
    return true;
}

static CUresult complete(CUlinkState state, void **image, size_t *size)
{
    struct error err;

    if (!image || state->inputs.count == 0)
        return CUDA_ERROR_INVALID_VALUE;
    text_clear(&state->result);
    if (!compiler_build(state->inputs.items, state->inputs.count, device_arch(NULL), state->options,
                        &state->result, &err) &&
        !join_ptx(state))
        return driver_trouble(CUDA_ERROR_NOT_SUPPORTED, CAUSE_UNSUPPORTED_CALL,
                              "Device code cannot be linked: %s.", err.message);
    if (state->result.failed)
        return CUDA_ERROR_OUT_OF_MEMORY;
    return PUT(image, state->result.data) ?: PUT_IF_ASKED(size, state->result.length);
}

#define OPTIONS unsigned count, CUjit_option *options, void **values
#define JIT ((struct jit_options){count, options, values})
#define WITH_LINK(body) WITH_DRIVER(CHECK_HANDLE(&link_kind, state) ?: (body))

/* clang-format off */
FORWARD(cuLinkCreate_v2, (OPTIONS, CUlinkState *state), WITH_CONTEXT(create(state, JIT)))
FORWARD(cuLinkAddData_v2,
        (CUlinkState state, CUjitInputType type, void *data, size_t size, UNREAD const char *name,
         OPTIONS),
        WITH_LINK(REQUIRE(data) ?: code_read_options(JIT, &state->options)
                      ?: add_data(state, type, data, size)))
FORWARD(cuLinkAddFile_v2, (CUlinkState state, CUjitInputType type, const char *path, OPTIONS),
        WITH_LINK(REQUIRE(path) ?: code_read_options(JIT, &state->options)
                      ?: add_file(state, type, path)))
FORWARD(cuLinkComplete, (CUlinkState state, void **image, size_t *size),
        WITH_LINK(complete(state, image, size)))
FORWARD(cuLinkDestroy, (CUlinkState state), WITH_DRIVER(object_destroy_handle(&link_kind, state)))
/* clang-format on */
