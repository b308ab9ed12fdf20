/* The clusters that a launch may have. */
#include "injection/device/driver/code.h"

#define PORTABLE_BLOCKS 8
#define MOST_BLOCKS 16

static void required_size(unsigned size[3], CUfunction function)
{
    for (unsigned axis = 0; axis < 3; axis++)
        size[axis] = function_attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis);
}

static unsigned most_blocks(CUfunction function)
{
    if (!device_attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH))
        return 1;
    return function_attribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
               ? MOST_BLOCKS
               : PORTABLE_BLOCKS;
}

void cluster_of_launch(unsigned size[3], CUfunction function, const CUlaunchConfig *config)
{
    required_size(size, function);
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
            config->attrs[i].value.clusterDim.x)
            memcpy(size, &config->attrs[i].value.clusterDim, 3 * sizeof *size);
}

bool cluster_fits(CUfunction function, const unsigned size[3], const unsigned grid[3],
                  struct error *why)
{
    unsigned required[3];

    required_size(required, function);
    if (required[0] && memcmp(size, required, sizeof required) != 0)
        return error_set(why, "its clusters are %ux%ux%u, and it requires %ux%ux%u", size[0],
                         size[1], size[2], required[0], required[1], required[2]);
    if ((double)size[0] * size[1] * size[2] > most_blocks(function))
        return error_set(why, "its clusters have %ux%ux%u blocks, and the limit is %u", size[0],
                         size[1], size[2], most_blocks(function));
    for (unsigned axis = 0; axis < 3; axis++)
        if (!size[axis] || grid[axis] % size[axis])
            return error_set(why, "its grid's %c is %u, which is no multiple of its clusters' %u",
                             "xyz"[axis], grid[axis], size[axis]);
    return true;
}

/* A GPU holds somewhat fewer, since a cluster must lie within one group of multiprocessors. */
static CUresult count_clusters(int *clusters, CUfunction function, const CUlaunchConfig *config)
{
    unsigned size[3], threads = config->blockDimX * config->blockDimY * config->blockDimZ;

    cluster_of_launch(size, function, config);
    if (!threads || !cluster_fits(function, size, size, NULL))
        return threads ? CUDA_ERROR_INVALID_CLUSTER_SIZE : CUDA_ERROR_INVALID_VALUE;

    unsigned blocks = function_occupancy(function, threads, config->sharedMemBytes).blocks_per_sm *
                      device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);

    return PUT(clusters, (int)(blocks / (size[0] * size[1] * size[2])));
}

static int largest_cluster(CUfunction function)
{
    unsigned size[3];

    required_size(size, function);
    return (int)(size[0] * size[1] * size[2] ?: most_blocks(function));
}

/* clang-format off */
FORWARD(cuOccupancyMaxActiveClusters,
        (int *clusters, CUfunction function, const CUlaunchConfig *config),
        WITH_CONTEXT(REQUIRE(config) ?: function_resolve(&function)
                                     ?: count_clusters(clusters, function, config)))
FORWARD(cuOccupancyMaxPotentialClusterSize,
        (int *blocks, CUfunction function, UNREAD const CUlaunchConfig *config),
        WITH_CONTEXT(function_resolve(&function) ?: PUT(blocks, largest_cluster(function))))
/* clang-format on */
