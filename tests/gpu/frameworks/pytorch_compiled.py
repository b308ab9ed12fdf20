"""Training steps under torch.compile, which writes Triton kernels."""

import workload
from pytorch_model import Training

training = Training()
training.model.compile()


def work():
    for _ in range(workload.STEPS):
        training.step()
    return training.weights()


workload.run(work)
