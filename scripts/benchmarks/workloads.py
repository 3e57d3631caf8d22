"""The programs that are profiled, and recordings of them, each made once."""

import functools
import math
import os
import shutil
from pathlib import Path

from measure import ROOT, run

HERE = Path(__file__).resolve().parent
PROGRAMS = {
    "clang++": f"clang++ -O2 -c {HERE}/programs/templates.cpp -o /dev/null",
    "python3": f"/usr/bin/python3 {HERE}/programs/mixed.py",
    "sqlite3": f"sqlite3 -batch -init {HERE}/programs/queries.sql :memory: .quit",
    "processes": f"sh {HERE}/programs/processes.sh",
}
MAX_RATE = 5_000
LARGE = 30_000
SMALL = 3_000


def once(path: str, command: str) -> str:
    if not os.path.exists(path):
        run(command)
    return path


@functools.cache
def cpu_seconds(program: str) -> float:
    return run(PROGRAMS[program]).cpu


def recorded(path: str, recorder: str, program: str, samples: int) -> str:
    """About that many samples, from as many runs as keep the rate low enough not to distort the program."""
    if not os.path.exists(path):
        runs = math.ceil(samples / (MAX_RATE * cpu_seconds(program)))
        Path("runs.sh").write_text(f"{PROGRAMS[program]}\n" * runs)
        run(f"{recorder} -F {round(samples / (runs * cpu_seconds(program)))} -o {path} -- sh runs.sh")
    return path


def capture(program: str, samples: int) -> str:
    return recorded(f"{program}-{samples}.capture", "scorch record --raw", program, samples)


def profile(program: str, samples: int) -> str:
    path = f"{program}-{samples}.profile"
    return once(path, f"scorch resolve -i {capture(program, samples)} -o {path}")


def perf_data(program: str, samples: int, copy: int = 65528) -> str:
    rings = "-m 128M" if os.geteuid() == 0 else ""
    recorder = f"perf record --no-bpf-event --no-buildid-cache {rings} --call-graph dwarf,{copy}"
    return recorded(f"{program}-{samples}-{copy}.perf", recorder, program, samples)


def perf_text(program: str, samples: int) -> str:
    path = f"{program}-{samples}.txt"
    return once(path, f"perf script --no-inline -i {perf_data(program, samples)} > {path}")


def folded(program: str, samples: int) -> str:
    path = f"{program}-{samples}.folded"
    return once(path, f"scorch export --format folded -i {perf_text(program, samples)} -o {path}")


def flamegraph_pl() -> str:
    found = shutil.which("flamegraph.pl") or "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
    return f"perl {found}"


def samply() -> str | None:
    installed = ROOT / "build/peers/bin/samply"
    if not shutil.which("samply") and not installed.exists() and shutil.which("micromamba"):
        run(f"micromamba create -y -q -p {installed.parent.parent} -c conda-forge samply")
    return shutil.which("samply") or (str(installed) if installed.exists() else None)
