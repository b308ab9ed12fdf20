"""Launches before, under and after torch.profiler, which also wants CUPTI."""

import torch
from torch.profiler import DeviceType, ProfilerActivity, profile

values = torch.ones(1024, device="cuda")


def launch():
    for _ in range(10):
        values.add_(1)
    torch.cuda.synchronize()


launch()
with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
    launch()
launch()
print(f"device_events={sum(event.device_type == DeviceType.CUDA for event in profiler.events())}")
