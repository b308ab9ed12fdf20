/* Arrays, and the texture and surface objects that kernels read them through. */
#include "injection/device/driver/texture.h"
#include "injection/device/driver/backlog.h"

static const struct channel_format {
    CUarray_format format;
    enum sim_channel_kind kind;
    uint8_t bytes;
} formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, SIM_UNSIGNED_CHANNELS, 1},
    {CU_AD_FORMAT_UNSIGNED_INT16, SIM_UNSIGNED_CHANNELS, 2},
    {CU_AD_FORMAT_UNSIGNED_INT32, SIM_UNSIGNED_CHANNELS, 4},
    {CU_AD_FORMAT_SIGNED_INT8, SIM_SIGNED_CHANNELS, 1},
    {CU_AD_FORMAT_SIGNED_INT16, SIM_SIGNED_CHANNELS, 2},
    {CU_AD_FORMAT_SIGNED_INT32, SIM_SIGNED_CHANNELS, 4},
    {CU_AD_FORMAT_HALF, SIM_FLOAT_CHANNELS, 2},
    {CU_AD_FORMAT_FLOAT, SIM_FLOAT_CHANNELS, 4},
};

static CUresult refuse(const char *what)
{
    return driver_trouble(CUDA_ERROR_NOT_SUPPORTED, CAUSE_UNSUPPORTED_CALL, "%s are not simulated.",
                          what);
}

/* Starts a texture of that format and size. */
static CUresult describe(struct sim_texture *texture, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    const struct channel_format *found = formats;

    while (found < formats + COUNT_OF(formats) && found->format != shape->Format)
        found++;
    if (found == formats + COUNT_OF(formats))
        return refuse("Packed and compressed texture formats");
    *texture = (struct sim_texture){
        .signature = SIM_TEXTURE_SIGNATURE,
        .pitch_bytes = shape->Width * shape->NumChannels * found->bytes,
        .size = {shape->Width, MAX(shape->Height, 1), MAX(shape->Depth, 1)},
        .kind = found->kind,
        .channels = shape->NumChannels,
        .channel_bytes = found->bytes,
    };
    return REQUIRE(shape->Width && (shape->Width | shape->Height | shape->Depth) <= INT32_MAX &&
                   (shape->NumChannels == 1 || shape->NumChannels == 2 || shape->NumChannels == 4));
}

/* ---- Arrays ---- */

static void release_array(void *object)
{
    object_destroy(allocation_find(((CUarray)object)->address));
}

static struct object_kind array_kind = {release_array};

CUarray cuda_array_find(CUarray handle)
{
    return object_find(&array_kind, handle);
}

static CUresult create_array(CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    struct sim_texture texture = {0};
    CUresult result = REQUIRE(handle && shape) ?: describe(&texture, shape);
    size_t bytes;

    if (result != CUDA_SUCCESS)
        return result;
    if (shape->Flags & CUDA_ARRAY3D_CUBEMAP)
        return refuse("Cube maps");
    if (__builtin_mul_overflow(texture.pitch_bytes, (size_t)texture.size[1] * texture.size[2],
                               &bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;

    CUarray array = object_create(&array_kind, sizeof *array, context_current());
    struct allocation *allocation = array ? allocation_create(DRIVER_DEVICE, bytes, NULL) : NULL;
    if (!allocation) {
        object_destroy(array);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    allocation->permanent = true;
    *array = (struct CUarray_st){array->object, *shape, allocation->address, texture.pitch_bytes};
    return PUT(handle, array);
}

static CUresult create_flat_array(CUarray *handle, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    return REQUIRE(shape)
               ?: create_array(handle,
                               &(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0,
                                                          shape->Format, shape->NumChannels});
}

/* ---- Objects ---- */

static CUresult describe_array(struct sim_texture *texture, CUarray array)
{
    CUresult result = CHECK_HANDLE(&array_kind, array) ?: describe(texture, &array->shape);

    texture->address = result == CUDA_SUCCESS ? array->address : 0;
    return result;
}

static CUresult describe_pitched(struct sim_texture *texture, const CUDA_RESOURCE_DESC *resource)
{
    const __typeof__(resource->res.pitch2D) *rows = &resource->res.pitch2D;
    CUresult result = describe(texture, &(CUDA_ARRAY3D_DESCRIPTOR){rows->width, rows->height, 0,
                                                                   rows->format, rows->numChannels})
                          ?: REQUIRE(texture->pitch_bytes <= rows->pitchInBytes);

    texture->address = rows->devPtr;
    texture->pitch_bytes = rows->pitchInBytes;
    return result;
}

static CUresult describe_linear(struct sim_texture *texture, const CUDA_RESOURCE_DESC *resource)
{
    const __typeof__(resource->res.linear) *run = &resource->res.linear;
    CUresult result =
        describe(texture, &(CUDA_ARRAY3D_DESCRIPTOR){1, 0, 0, run->format, run->numChannels})
            ?: REQUIRE(run->sizeInBytes / texture->pitch_bytes - 1 < INT32_MAX);

    texture->address = run->devPtr;
    texture->size[0] = result == CUDA_SUCCESS ? run->sizeInBytes / texture->pitch_bytes : 0;
    return result;
}

static CUresult describe_resource(struct sim_texture *texture, const CUDA_RESOURCE_DESC *resource)
{
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_ARRAY:
        return describe_array(texture, resource->res.array.hArray);
    case CU_RESOURCE_TYPE_PITCH2D:
        return describe_pitched(texture, resource);
    case CU_RESOURCE_TYPE_LINEAR:
        return describe_linear(texture, resource);
    default:
        return refuse("Mipmapped arrays");
    }
}

/* Linear memory ignores the ways of addressing, and gives 0 outside itself. */
static CUresult describe_sampling(struct sim_texture *texture, const CUDA_TEXTURE_DESC *sampling,
                                  bool is_linear)
{
    bool is_float = texture->kind == SIM_FLOAT_CHANNELS;

    if (sampling->flags & CU_TRSF_SRGB)
        return refuse("sRGB textures");
    texture->normalizes_values =
        !is_float && texture->channel_bytes < 4 && !(sampling->flags & CU_TRSF_READ_AS_INTEGER);
    if (is_linear) {
        texture->addressing[0] = SIM_BORDER;
        return CUDA_SUCCESS;
    }
    texture->normalizes_coordinates = (sampling->flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
    texture->filters = sampling->filterMode == CU_TR_FILTER_MODE_LINEAR &&
                       (is_float || texture->normalizes_values);
    memcpy(texture->border, sampling->borderColor, sizeof texture->border);
    for (int axis = 0; axis < 3; axis++) {
        CUaddress_mode mode = sampling->addressMode[axis];

        texture->addressing[axis] = mode == CU_TR_ADDRESS_MODE_BORDER   ? SIM_BORDER
                                    : !texture->normalizes_coordinates  ? SIM_CLAMP
                                    : mode == CU_TR_ADDRESS_MODE_WRAP   ? SIM_WRAP
                                    : mode == CU_TR_ADDRESS_MODE_MIRROR ? SIM_MIRROR
                                                                        : SIM_CLAMP;
    }
    return CUDA_SUCCESS;
}

static CUresult publish(unsigned long long *handle, const struct sim_texture *texture)
{
    struct allocation *allocation =
        allocation_create(DRIVER_DEVICE, sizeof *texture, context_current());

    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation->permanent = allocation->is_texture = true;
    *(struct sim_texture *)allocation->address = *texture;
    return PUT(handle, allocation->address);
}

static CUresult create_texture(CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *sampling)
{
    struct sim_texture texture = {0};

    return REQUIRE(handle && resource && sampling) ?: describe_resource(&texture, resource)
               ?: describe_sampling(&texture, sampling,
                                    resource->resType == CU_RESOURCE_TYPE_LINEAR)
               ?: publish(handle, &texture);
}

static CUresult create_surface(CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource)
{
    struct sim_texture texture = {0};

    return REQUIRE(handle && resource && resource->resType == CU_RESOURCE_TYPE_ARRAY)
               ?: describe_resource(&texture, resource) ?: publish(handle, &texture);
}

static CUresult destroy(unsigned long long handle)
{
    struct allocation *allocation = allocation_find(handle);

    if (handle && !(allocation && allocation->is_texture))
        return CUDA_ERROR_INVALID_VALUE;
    object_destroy(allocation);
    return CUDA_SUCCESS;
}

/* clang-format off */
FORWARD(cuArrayCreate_v2, (CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape),
        WITH_CONTEXT(create_flat_array(array, shape)))
FORWARD(cuArray3DCreate_v2, (CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape),
        WITH_CONTEXT(create_array(array, shape)))
FORWARD(cuArray3DGetDescriptor_v2, (CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array),
        WITH_CONTEXT(CHECK_HANDLE(&array_kind, array) ?: PUT(shape, array->shape)))
FORWARD(cuArrayDestroy, (CUarray array), WITH_IDLE_CONTEXT(object_destroy_handle(&array_kind, array)))

FORWARD(cuTexObjectCreate,
        (CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
         const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view),
        WITH_CONTEXT(view ? refuse("Resource views") : create_texture(texture, resource, sampling)))
FORWARD(cuTexObjectDestroy, (CUtexObject texture), WITH_CONTEXT(destroy(texture)))
FORWARD(cuSurfObjectCreate, (CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource),
        WITH_CONTEXT(create_surface(surface, resource)))
FORWARD(cuSurfObjectDestroy, (CUsurfObject surface), WITH_CONTEXT(destroy(surface)))
/* clang-format on */
