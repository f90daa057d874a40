"""Time Trellis beside hmmlearn and a tuned C baseline, on one thread, in one run. See README.md."""

import argparse
import json
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they slow numpy down
    os.environ.pop(variable, None)
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import peers
import workloads

Row = dict[str, float]  # nanoseconds a step, by who ran it


def best_time(call: Callable[[], float]) -> tuple[float, float]:
    """The fastest of at least two calls and 0.3 s of calling, and the call's result."""
    best, spent, calls = math.inf, 0.0, 0
    while calls < 2 or spent < 0.3:
        began = time.perf_counter()
        value = call()
        took = time.perf_counter() - began
        best, spent, calls = min(best, took), spent + took, calls + 1
    return best, value


def run_adapter(command: str, folder: Path, operation: str, threads: int) -> tuple[float, float]:
    words = [*shlex.split(command), str(folder), operation, str(threads)]
    reply = json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)
    return reply["seconds"], reply["logprob"]


def measure(calls: dict[str, peers.Calls], adapter: str, folder: Path, operation: str) -> dict[str, float]:
    """Seconds, by who ran it. All must agree with the first peer on the answer."""
    runs = {peer: best_time(calls[peer][operation]) for peer in calls}
    runs["one"], runs["two"] = (run_adapter(adapter, folder, operation, threads) for threads in (1, 2))
    judge = next(iter(calls))
    for who, (_, value) in runs.items():
        if not math.isclose(value, runs[judge][1], rel_tol=1e-9):
            sys.exit(f"{operation}: {who} gives {value}, {judge} {runs[judge][1]}")
    return {who: seconds for who, (seconds, _) in runs.items()}


def compare(names: list[str], seed: int, adapter: str, rivals: list[str]) -> dict[tuple[str, str], Row]:
    rows = {}
    headings = [*rivals, "trellis", *(f"vs {peer}" for peer in rivals), "2 threads"]
    print(f"{'ns per step':16}" + "".join(f"{heading:>12}" for heading in headings))
    for name in names:
        work = workloads.make(workloads.ALL[name], seed)
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            work.save(folder)
            calls = {peer: peers.baseline_calls(work, folder) if peer == "C" else peers.hmmlearn_calls(work) for peer in rivals}
            for operation in peers.OPERATIONS:
                seconds = measure(calls, adapter, folder, operation)
                ns = rows[name, operation] = {who: s * 1e9 / len(work.observations) for who, s in seconds.items()}
                times = "".join(f"{ns[who]:12.1f}" for who in (*rivals, "one"))
                ratios = "".join(f"{ns[peer] / ns['one']:11.1f}x" for peer in rivals)
                print(f"{name:8} {operation:7}{times}{ratios}{ns['one'] / ns['two']:11.2f}x", flush=True)
    return rows


def summary(rows: dict[tuple[str, str], Row], rivals: list[str]) -> str:
    parts = []
    for peer in rivals:
        # The peers ignore the zeros of `banded`, which would flatter the mean.
        ratios = [row[peer] / row["one"] for (name, _), row in rows.items() if name != "banded"]
        if ratios:
            parts.append(f"vs {peer}, without banded: geomean {statistics.geometric_mean(ratios):.1f}x, worst {min(ratios):.1f}x")
    if gains := [row["one"] / row["two"] for (name, _), row in rows.items() if name != "short"]:
        parts.append(f"two threads, without short: geomean {statistics.geometric_mean(gains):.2f}x")
    return "; ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"workloads (default: {', '.join(workloads.SHAPES)})")
    parser.add_argument("--adapter", required=True, help="the command that times Trellis")
    parser.add_argument("--sweep", action="store_true", help=f"run {', '.join(workloads.SWEEP)}")
    parser.add_argument("--no-hmmlearn", action="store_true", help="compare with C alone")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if unknown := set(args.names) - set(workloads.ALL):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    names = [*args.names, *(workloads.SWEEP if args.sweep else ())] or list(workloads.SHAPES)
    rivals = ["C"] if args.no_hmmlearn else ["hmmlearn", "C"]
    print(summary(compare(names, args.seed, args.adapter, rivals), rivals))


if __name__ == "__main__":
    main()
