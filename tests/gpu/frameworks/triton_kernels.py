"""A tiled matrix product and a softmax, written in Triton."""

import torch
import triton
import triton.language as tl
import workload
from workload import WIDTH

TILE = 32 if workload.SMALL else 64


@triton.jit
def product(left, right, result, width: tl.constexpr, tile: tl.constexpr):
    rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, width, tile):
        inner = start + tl.arange(0, tile)
        total += tl.dot(
            tl.load(left + rows * width + inner[None, :]),
            tl.load(right + inner[:, None] * width + columns),
        )
    tl.store(result + rows * width + columns, total)


@triton.jit
def softmax(source, result, width: tl.constexpr):
    row = tl.program_id(0) * width + tl.arange(0, width)
    values = tl.load(source + row)
    weights = tl.exp(values - tl.max(values, 0))
    tl.store(result + row, (weights / tl.sum(weights, 0)).to(tl.float16))


torch.manual_seed(0)
state, matrix = (torch.randn(WIDTH, WIDTH).half().cuda() for _ in range(2))
scores = torch.empty(WIDTH, WIDTH, device="cuda")


def work():
    for _ in range(workload.STEPS):
        product[WIDTH // TILE, WIDTH // TILE](state, matrix, scores, WIDTH, TILE)
        softmax[(WIDTH,)](scores, state, WIDTH)
    return state.cpu().numpy().tobytes()


workload.run(work)
