"""Sampling beside a GPU, on the test double with counters denied.

python3 tests/bench/sampling/run.py delay           what a job of 100 kernels waits for its samples
python3 tests/bench/sampling/run.py product         what sampling a 4096-cubed product costs
python3 tests/bench/sampling/run.py ranges [SEEDS]  how often ranges hold a full simulation's figure
"""

import collections
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "end_to_end"))
import harness  # noqa: E402
import uneven_corpus  # noqa: E402

ROUNDS = 5
STEPS = 100


def delay(case: harness.Case) -> None:
    program = harness.nvcc_for_double(harness.PROGRAMS / "sampling/steps.cu", "-lineinfo")
    behaviours = ["deny-counters", "skip-kernels", "quick-host"]
    print(f"best of {ROUNDS}{'all steps, ms':>24}{'median first launch, ms':>26}")
    for counters in ("off", "auto"):
        runs = []
        for _ in range(ROUNDS):
            case.profile.unlink(missing_ok=True)
            flags = ["--counters", counters]
            done = case.on_double(program, STEPS, behaviours=behaviours, flags=flags)
            runs.append([float(word) for word in done.stdout.split()])
        whole, first = map(min, zip(*runs))
        print(f"--counters {counters:6}{whole:16.1f}{first:26.3f}")


def product(case: harness.Case) -> None:
    program = harness.nvcc_for_double(Path(__file__).with_name("product.cu"))
    print(f"median of {ROUNDS}{'launch call, ms':>20}{'CPU, ms':>12}")
    for kernel in ("direct", "tiled", "patched"):
        runs = []
        for _ in range(ROUNDS):
            case.profile.unlink(missing_ok=True)
            done = case.on_double(program, kernel, behaviours=["deny-counters", "skip-kernels"])
            runs.append([float(word) for word in done.stdout.split()])
        wall, cpu = map(statistics.median, zip(*runs))
        print(f"{kernel:11}{wall:20.1f}{cpu:12.1f}")


def ranges(case: harness.Case, seeds: int) -> None:
    trials = [trial for seed in range(seeds) for trial in uneven_corpus.trials(case, 100 + seed)]
    groups = collections.defaultdict(list)
    for trial in trials:
        groups[f"kernel {trial.kernel}"].append(trial)
        groups[f"metric {trial.metric}"].append(trial)
    print(f"{'':30}{'figures':>8}{'held':>8}{'width':>8}{'error':>8}{'wrong passes':>14}")
    for name, some in [*sorted(groups.items()), ("all", trials)]:
        held = statistics.mean(trial.holds() for trial in some)
        width = statistics.median((t.high - t.low) / t.truth for t in some if t.truth)
        error = statistics.median(abs(t.value / t.truth - 1) for t in some if t.truth)
        wrong = sum(trial.passes_wrongly for trial in some)
        print(f"{name:30}{len(some):8}{held:8.1%}{width:8.1%}{error:8.1%}{wrong:14}")


def main() -> None:
    case = harness.Case()
    case.setUp()
    try:
        if sys.argv[1:] == ["delay"]:
            delay(case)
        elif sys.argv[1:] == ["product"]:
            product(case)
        elif sys.argv[1:2] == ["ranges"]:
            ranges(case, int(sys.argv[2]) if sys.argv[2:] else 10)
        else:
            sys.exit(__doc__)
    finally:
        case.doCleanups()


main()
