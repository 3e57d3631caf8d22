"""What it costs a Python or Node program to be recorded."""

import os
import statistics
from pathlib import Path

from measure import ORDINARY, ROOT, judged, output, row, shared_folder, table

ROUNDS = int(os.environ.get("SCORCH_BENCH_ROUNDS", 9))


def recorders() -> dict[str, str]:
    ours = "./scorch record -q -F 999 -o $$.data --"
    if os.geteuid() != 0:
        return {"ordinary user": ours}
    return {"BPF": ours, "ordinary user": f"{ORDINARY} {ours}"}


def slowdowns(folder: Path, prefixes: dict[str, str], program: str) -> dict[str, float]:
    """The program prints its own time. Each recorder's is the median of its ratios to the run alone in that round."""
    def seconds(prefix: str) -> float:
        lines = output(f"cd {folder}; {prefix} {program}; true").splitlines()
        return next(float(line) for line in lines if line.replace(".", "").isdigit())

    ratios: dict[str, list[float]] = {name: [] for name in prefixes}
    for _ in range(ROUNDS):
        alone = seconds("")
        for name, prefix in prefixes.items():
            ratios[name].append(seconds(prefix) / alone - 1)
    return {name: statistics.median(values) for name, values in ratios.items()}


def python() -> None:
    output(f"{ROOT}/scripts/setup-runtimes py-spy")
    py_spy = Path(output(f"{ROOT}/scripts/setup-runtimes --where").strip()) / "py-spy/bin/py-spy"
    if not py_spy.exists():
        return print("\nPython is not measured: py-spy is not installed")
    prefixes = recorders() | {"py-spy": f"{py_spy} record -r 999 -f raw -o spy.txt --"}
    slower = slowdowns(shared_folder(), prefixes, "/usr/bin/python3 programs/thirty_deep.py")
    table("Slowdown of Python at 999 Hz, 30 frames deep", "sampler", "scorch", "py-spy", "target")
    for name in recorders():
        times = 10 if name == "BPF" else 5
        row(name, judged(f"{slower[name]:+.1%}", slower[name] * times <= slower["py-spy"]), f"{slower['py-spy']:+.1%}", f"1/{times} of py-spy's")


NATIVE = "bash -c 'TIMEFORMAT=%R; time sqlite3 :memory: \"with recursive n(i) as (values(1) union all select i + 1 from n limit 5000000) select max(i) || char(120) from n\"' 2>&1"


def node() -> None:
    folder = shared_folder()
    ours, floor = slowdowns(folder, recorders(), "node programs/ledger.js"), slowdowns(folder, recorders(), NATIVE)
    table("Slowdown of Node at 999 Hz", "sampler", "Node (within 2 points)", "sqlite3")
    for name in recorders():
        row(name, judged(f"{ours[name]:+.1%}", ours[name] <= floor[name] + 0.02), f"{floor[name]:+.1%}")
