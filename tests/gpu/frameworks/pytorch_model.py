"""A transformer layer and its training step, with the same results at every run."""

import os

import torch
from workload import SMALL, WIDTH

BATCH, TOKENS = (1, 8) if SMALL else (8, 256)
HEADS = 16

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
torch.use_deterministic_algorithms(True)
torch.manual_seed(0)


def make_model():
    if SMALL:  # without matrix products, since cuBLAS works only with NVIDIA's driver
        return torch.nn.Sequential(torch.nn.LayerNorm(WIDTH), torch.nn.GELU())
    return torch.nn.TransformerEncoderLayer(
        WIDTH, HEADS, 4 * WIDTH, dropout=0, activation="gelu", batch_first=True, norm_first=True
    )


class Training:
    def __init__(self):
        self.model = make_model().cuda()
        self.inputs = torch.randn(BATCH, TOKENS, WIDTH).cuda()
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=1e-4, capturable=True)

    def step(self):
        with torch.cuda.nvtx.range("step"):
            self.optimizer.zero_grad()
            # Half precision brings in the tensor-core kernels that real jobs spend their time in.
            with torch.autocast("cuda", torch.float16, cache_enabled=False):
                outputs = self.model(self.inputs)
            outputs.float().square().mean().backward()
            self.optimizer.step()

    def weights(self):
        return b"".join(bytes_of(weight) for weight in self.model.parameters())


def bytes_of(tensor):
    return tensor.detach().cpu().numpy().tobytes()
