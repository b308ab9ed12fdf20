"""Sampled figures of generated, uneven kernels, each beside a full simulation's."""

import json
from typing import NamedTuple

import harness

METRICS = (
    "shared_load_wavefronts",
    "shared_load_conflicts",
    "global_load_sectors",
    "l1_wavefronts",
    "warp_instructions",
    "footprint_read_bytes",
    "dram_read_bytes",
)


class Trial(NamedTuple):
    kernel: str
    metric: str
    truth: float
    value: float
    low: float
    high: float
    passes_wrongly: bool = False  # a gate just below the truth

    def holds(self) -> bool:
        return self.low * (1 - 1e-9) <= self.truth <= self.high * (1 + 1e-9)


def passes(case: harness.Case, rules: list[tuple[str, list[int], str]]) -> list[bool]:
    """For each kernel's name, grid and rule: whether the kernel passes it."""
    flags = [word for *_, rule in rules for word in ("--fail-on", rule)]
    profiles = (case.profile, case.profile)
    done = case.warpstat("diff", *profiles, "--format", "json", *flags, status=None)
    diff = json.loads(done.stdout)
    failing = [
        [diff["kernels"][failure["kernel"]]["versions"][0] for failure in rule["failures"]]
        for rule in diff["rules"]
    ]
    return [
        not any((kernel["name"], kernel["grid"]) == (name, grid) for kernel in kernels)
        for (name, grid, _), kernels in zip(rules, failing)
    ]


def trials(case: harness.Case, seed: int) -> list[Trial]:
    program = harness.nvcc_for_double(harness.PROGRAMS / "sampling/uneven.cu")
    case.profile.unlink(missing_ok=True)
    case.simulate(program, seed)
    truths = {(k["name"], *k["grid"]): harness.values(k) for k in case.report()["kernels"]}
    case.profile.unlink()
    case.on_double(program, seed, behaviours=["deny-counters", "skip-kernels", "quick-host"])
    found, rules = [], []
    for kernel in case.report()["kernels"]:
        for metric in METRICS:
            truth = truths[(kernel["name"], *kernel["grid"])][metric]
            figure = kernel["metrics"][metric]
            value = figure["value"]
            ends = figure.get("low", value), figure.get("high", value)
            found.append(Trial(kernel["name"].partition("(")[0], metric, truth, value, *ends))
            rules.append((kernel["name"], kernel["grid"], f"{metric}>{0.999 * truth:f}"))
    return [
        trial._replace(passes_wrongly=passed and trial.truth > 0)
        for trial, passed in zip(found, passes(case, rules))
    ]
