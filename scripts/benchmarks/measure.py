"""Times commands, and prints results as Markdown tables."""

import atexit
import functools
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
# Goes before a command that is to run without privilege.
ORDINARY = "setpriv --reuid=65534 --regid=65534 --clear-groups env HOME=/tmp" if os.geteuid() == 0 else ""
misses = 0


@dataclass
class Cost:
    wall: float
    cpu: float
    peak_mb: float


@functools.cache
def shared_folder() -> Path:
    """Any user may write here, and finds copies of scorch and of the programs to profile."""
    folder = Path(tempfile.mkdtemp(prefix="scorch-bench-"))
    atexit.register(shutil.rmtree, folder)
    shutil.copy(ROOT / "build/scorch", folder)
    shutil.copytree(ROOT / "scripts/benchmarks/programs", folder / "programs")
    folder.chmod(0o777)
    return folder


def run(command: str) -> Cost:
    """Runs a shell command once. Its output is dropped unless it fails."""
    words = ["bash", "-c", command] if set(command) & set("<>|;'\"$&") else command.split()
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = status
        if status != 0:
            errors.seek(0)
            raise SystemExit(f"failed: {command}\n{errors.read().decode(errors='replace')}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def timed(command: str, seconds: float = 1.5) -> Cost:
    """The median of as many runs as fit in the time, and of at least three after one to warm the caches."""
    first = run(command)
    costs = [run(command) for _ in range(max(3, int(seconds / first.wall)))]
    return Cost(*(statistics.median(getattr(cost, field) for cost in costs) for field in ("wall", "cpu", "peak_mb")))


def own_memory(command: str) -> float:
    """The peak megabytes of one run beyond its mapped files, looked at every 2 ms."""
    peak_kb = 0
    child = subprocess.Popen(command.split(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while child.poll() is None:
        if found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
            peak_kb = max(peak_kb, int(found[1]))
        time.sleep(0.002)
    if child.returncode != 0:
        raise SystemExit(f"failed: {command}")
    return peak_kb / 1024


def output(command: str) -> str:
    return subprocess.run(["bash", "-c", command], check=True, capture_output=True, text=True, errors="replace").stdout


def report(path: str) -> dict:
    return json.loads(output(f"scorch report --json -i {path}"))


def samples_in(path: str) -> int:
    return report(path)["events"][0]["samples"]


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def judged(text: str, holds: bool) -> str:
    global misses
    misses += not holds
    return text if holds else f"{text} **missed**"


def ratio(peer: float, ours: float, target: float) -> str:
    return judged(f"{peer / ours:.1f}x", peer / ours >= target)
