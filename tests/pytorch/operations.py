"""Everyday PyTorch operations, each run on the GPU and checked against the CPU.

Prints a line for each that differs, and exits 1 if any does. Arguments select operations by name.
Floating-point results are checked with their gradients. None needs cuBLAS or cuDNN.
"""

import sys

import torch
import torch.nn.functional as F

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
EVERY_FLOAT = (*FLOATS, torch.float64)
INTEGERS = (torch.int64, torch.int32, torch.uint8)
SINGLE = (torch.float32,)
# Of the largest element of the result. The reference is computed in double precision.
TOLERANCES = {torch.float64: 1e-12, torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}

ROWS, COLUMNS = 48, 200
MATRIX, ROW = (ROWS, COLUMNS), (COLUMNS,)
IMAGES, HEADS = (2, 8, 12, 12), (1, 2, 96, 64)


def indices(like, count, below):
    return (torch.arange(count) * 7919 % below).to(like.device)


def attention(q, k, v, **options):
    return F.scaled_dot_product_attention(q, k, v, **options)


def dropout_keeps_about_half(x):
    kept = F.dropout(torch.ones_like(x), 0.5)
    return ((kept == 0) | (kept == 2)).all() & ((kept.mean() - 1).abs() < 0.1)


def random_numbers_look_right(x):
    normal, uniform = torch.randn_like(x), torch.rand_like(x)
    return ((normal.std() - 1).abs() < 0.1) & ((uniform.mean() - 0.5).abs() < 0.05)


def adam_step(weights, gradient, **options):
    weights = weights.detach().clone()
    weights.grad = gradient.detach()
    torch.optim.AdamW([weights], lr=0.1, **options).step()
    return weights


# name: (function, the shapes of its arguments, their types)
OPERATIONS = {
    # Elementwise
    "add": (lambda a, b: a + 2 * b, [MATRIX, MATRIX], EVERY_FLOAT + INTEGERS),
    "broadcast": (lambda a, b: a * b, [MATRIX, ROW], FLOATS + INTEGERS),
    "divide": (lambda a, b: a / (b.abs() + 1), [MATRIX, MATRIX], EVERY_FLOAT),
    "remainder": (lambda a, b: a % (b % 5 + 1) + a // 3, [MATRIX, MATRIX], INTEGERS),
    "bits": (lambda a, b: (a & b) ^ (a << 1) | (b >> 2), [MATRIX, MATRIX], INTEGERS),
    "exp_log": (lambda a: (a.exp() + 1).log(), [MATRIX], EVERY_FLOAT),
    "trigonometry": (lambda a: a.sin() * a.cos() + a.atan(), [MATRIX], EVERY_FLOAT),
    "roots": (lambda a: (a * a + 1).sqrt() + (a * a + 1).rsqrt(), [MATRIX], EVERY_FLOAT),
    "power": (lambda a, b: (a.abs() + 1) ** b.tanh(), [MATRIX, MATRIX], SINGLE),
    "activations": (lambda a: F.gelu(a) + F.silu(a) + a.relu() + a.sigmoid(), [MATRIX], FLOATS),
    "where": (lambda a, b: torch.where(a > b, a, b.clamp(-1, 1)), [MATRIX, MATRIX], SINGLE),
    "convert": (lambda a: (a * 4).int().double(), [MATRIX], EVERY_FLOAT),
    "complex": (lambda a, b: (torch.complex(a, b) * (1 + 2j)).real, [ROW, ROW], SINGLE),
    # Layout
    "transpose": (lambda a: a.t().contiguous(), [MATRIX], FLOATS + INTEGERS),
    "concatenate": (lambda a, b: torch.cat([a, b[:, 3:]], 1), [MATRIX, MATRIX], FLOATS),
    "flip_roll": (lambda a: a.flip(0).roll(5, 1), [MATRIX], SINGLE),
    "pad": (lambda a: F.pad(a, (2, 1, 1, 2), "reflect"), [IMAGES], SINGLE),
    "triangle": (lambda a: a.tril(3), [MATRIX], FLOATS),
    # Reductions
    "sum": (lambda a: a.abs().sum(), [MATRIX], EVERY_FLOAT + INTEGERS),
    "sum_of_many": (lambda a: a.abs().sum(), [(1 << 18,)], SINGLE),
    "sum_rows": (lambda a: a.sum(1), [MATRIX], FLOATS),
    "mean_columns": (lambda a: a.mean(0), [MATRIX], FLOATS),
    "variance": (lambda a: a.var(1), [MATRIX], EVERY_FLOAT),
    "norm": (lambda a: a.norm(dim=1), [MATRIX], FLOATS),
    "maximum": (lambda a: a.max(1), [MATRIX], (*SINGLE, torch.int64)),
    "any_all": (lambda a: (a > 2).any(1) ^ (a > -2).all(1), [MATRIX], SINGLE),
    "cumulative_sum": (lambda a: a.cumsum(1), [MATRIX], (*SINGLE, torch.int64)),
    "long_scan": (lambda a: a.flatten().cumsum(0), [MATRIX], (*SINGLE, torch.int32)),
    "logsumexp": (lambda a: a.logsumexp(1), [MATRIX], SINGLE),
    # Normalization and losses
    "softmax": (lambda a: a.softmax(1), [MATRIX], EVERY_FLOAT),
    "softmax_of_long_rows": (lambda a: a.softmax(1), [(4, 5000)], FLOATS),
    "log_softmax_columns": (lambda a: a.log_softmax(0), [MATRIX], FLOATS),
    "layer_norm": (lambda a, w, b: F.layer_norm(a, ROW, w, b), [MATRIX, ROW, ROW], EVERY_FLOAT),
    "rms_norm": (lambda a, w: F.rms_norm(a, ROW, w, 1e-5), [MATRIX, ROW], FLOATS),
    "group_norm": (lambda a: F.group_norm(a, 4), [IMAGES], FLOATS),
    "cross_entropy": (lambda a: F.cross_entropy(a, indices(a, ROWS, COLUMNS)), [MATRIX], FLOATS),
    "squared_error": (F.mse_loss, [MATRIX, MATRIX], SINGLE),
    # Indexing
    "index": (lambda a: a[indices(a, 100, ROWS)], [MATRIX], FLOATS + INTEGERS),
    "index_select": (lambda a: a.index_select(1, indices(a, 64, COLUMNS)), [MATRIX], FLOATS),
    "gather": (lambda a: a.gather(1, indices(a, ROWS * 9, 50).view(ROWS, 9)), [MATRIX], FLOATS),
    "index_add": (lambda a, b: a.index_add(0, indices(a, ROWS, 9), b), [MATRIX] * 2, FLOATS),
    "mask": (lambda a: a[a > 0], [MATRIX], (*SINGLE, torch.int64)),
    "masked_fill": (lambda a: a.masked_fill(a < 0, 3), [MATRIX], FLOATS),
    "nonzero": (lambda a: (a > 1).nonzero(), [MATRIX], SINGLE),
    "embedding": (lambda a: F.embedding(indices(a, 100, ROWS), a), [MATRIX], FLOATS),
    "bincount": (lambda a: a.flatten().bincount(), [MATRIX], (torch.int64,)),
    # Sorting
    "sort_rows": (lambda a: a.sort(stable=True), [MATRIX], FLOATS + INTEGERS),
    "long_sort": (lambda a: a.flatten().sort(stable=True), [MATRIX], (*SINGLE, torch.int64)),
    "top_k": (lambda a: a.topk(5), [MATRIX], SINGLE),
    "median": (lambda a: a.median(1), [MATRIX], SINGLE),
    "unique": (lambda a: a.unique(return_counts=True), [MATRIX], (torch.int32,)),
    "search_sorted": (lambda a, b: torch.searchsorted(a.sort()[0], b), [ROW, MATRIX], SINGLE),
    # Images
    "max_pool": (lambda a: F.max_pool2d(a, 2), [IMAGES], SINGLE),
    "average_pool": (lambda a: F.avg_pool2d(a, 3, 2), [IMAGES], FLOATS),
    "interpolate": (lambda a: F.interpolate(a, (17, 9), mode="bilinear"), [IMAGES], SINGLE),
    # Attention
    "attention": (attention, [HEADS] * 3, FLOATS),
    "causal_attention": (lambda *qkv: attention(*qkv, is_causal=True), [HEADS] * 3, FLOATS),
    # Training
    "dropout": (dropout_keeps_about_half, [MATRIX], SINGLE),
    "random": (random_numbers_look_right, [MATRIX], SINGLE),
    "adam": (adam_step, [MATRIX, MATRIX], SINGLE),
    "fused_adam": (lambda a, b: adam_step(a, b, fused=True), [MATRIX, MATRIX], SINGLE),
}


def evaluate(function, inputs):
    """The results, then the gradients of the first one where it has any."""
    inputs = [tensor.clone().requires_grad_(tensor.is_floating_point()) for tensor in inputs]
    results = function(*inputs)
    results = list(results) if isinstance(results, tuple) else [results]
    if results[0].requires_grad:
        weights = (torch.arange(results[0].numel()) % 7 / 4 + 0.25).view(results[0].shape)
        results += torch.autograd.grad(results[0], inputs, weights.to(results[0]))
    return [result.detach().cpu() for result in results]


def difference(function, shapes, dtype):
    """How the GPU's results differ from the CPU's, or None."""
    if dtype.is_floating_point:
        inputs = [torch.randn(shape).to(dtype) for shape in shapes]
    else:
        inputs = [torch.randint(100, shape, dtype=dtype) for shape in shapes]
    expected = evaluate(function, [x.double() if x.is_floating_point() else x for x in inputs])
    actual = evaluate(function, [x.cuda() for x in inputs])
    for number, (right, found) in enumerate(zip(expected, actual, strict=True)):
        if right.shape != found.shape:
            return f"result {number} has the shape {found.shape}, not {right.shape}"
        error = (right.double() - found.double()).abs().max()
        tolerance = TOLERANCES.get(dtype, 0) if right.is_floating_point() else 0
        if not error <= tolerance * right.double().abs().max():
            return f"result {number} is off by {error:.3g}"
    return None


def main():
    torch.manual_seed(0)
    checked = wrong = 0
    for name in sys.argv[1:] or OPERATIONS:
        function, shapes, dtypes = OPERATIONS[name]
        for dtype in dtypes:
            try:
                problem = difference(function, shapes, dtype)
            except RuntimeError as error:
                problem = str(error).splitlines()[0]
            checked += 1
            if problem:
                wrong += 1
                print(f"{name}, {dtype}: {problem}", flush=True)
    print(f"{checked - wrong} of {checked} results equal the CPU's")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
