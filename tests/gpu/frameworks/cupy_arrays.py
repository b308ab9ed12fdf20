"""A stencil, a transpose and a reduction, which CuPy compiles as it goes."""

import cupy
import numpy
import workload
from workload import WIDTH

start = numpy.random.default_rng(0).random((2 * WIDTH, 2 * WIDTH), numpy.float32)


def work():
    grid = cupy.asarray(start)
    for _ in range(workload.STEPS):
        grid[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
        grid = cupy.ascontiguousarray(grid.T)
        grid /= grid.max(axis=1, keepdims=True)
    return cupy.asnumpy(grid).tobytes()


workload.run(work)
