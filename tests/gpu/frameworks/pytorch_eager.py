"""Training steps, one launch at a time."""

import workload
from pytorch_model import Training

training = Training()


def work():
    for _ in range(workload.STEPS):
        training.step()
    return training.weights()


workload.run(work)
