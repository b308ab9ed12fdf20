"""A whole training step, captured once and replayed."""

import torch
import workload
from pytorch_model import Training

training = Training()


def warm_up():
    """PyTorch requires it before a capture, and on a side stream."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            training.step()
    torch.cuda.current_stream().wait_stream(side)


def work():
    warm_up()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        training.step()
    for _ in range(workload.STEPS):
        graph.replay()
    return training.weights()


workload.run(work)
