"""Gradient descent on a small network, which XLA compiles and launches as graphs."""

import os

# Set before JAX loads. Tuning by the clock would change the rounding from run to run.
os.environ["XLA_FLAGS"] = "--xla_gpu_deterministic_ops=true --xla_gpu_autotune_level=0"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ.setdefault("JAX_PLATFORMS", "cuda")

import jax
import numpy
import workload
from workload import WIDTH

random = numpy.random.default_rng(0)
inputs = random.standard_normal((WIDTH, WIDTH), numpy.float32)
layers = [random.standard_normal((WIDTH, WIDTH), numpy.float32) / WIDTH**0.5 for _ in range(4)]


def loss(weights, values):
    for weight in weights:
        values = jax.nn.gelu(values @ weight)
    return -jax.nn.log_softmax(values)[:, 0].mean()


@jax.jit
def step(weights, values):
    return jax.tree.map(
        lambda weight, slope: weight - slope / 100, weights, jax.grad(loss)(weights, values)
    )


def work():
    weights, values = jax.device_put((layers, inputs))
    for _ in range(workload.STEPS):
        weights = step(weights, values)
    return numpy.stack(weights).tobytes()


workload.run(work)
