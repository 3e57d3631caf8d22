"""What --heap costs, and whether its figures are heaptrack's."""

import collections
import glob
import math
import os
import re
from pathlib import Path

import workloads as w
from measure import duration, judged, output, own_memory, ratio, row, run, table
from recording import ROUNDS

PLAIN, HEAP = "scorch record -q --raw -o heap.capture --", "scorch record -q --raw --heap -o heap.capture --"
HEAPTRACK = "heaptrack -o heap.tracked"


def wall_under(recorder: str, command: str) -> float:
    """Without the recorder's own start and end. heaptrack follows no child, so it is timed from outside."""
    Path("outer.sh").write_text(f"TIMEFORMAT=%R; {{ time {command} >/dev/null 2>&1; }} 2> times\n")
    if recorder == HEAPTRACK:
        return run(f"{recorder} {command}").wall - run(f"{recorder} true").wall
    run(f"{recorder} bash outer.sh")
    return float(Path("times").read_text())


def cost() -> None:
    w.once("allocations", f"gcc -O2 -g -o allocations {w.HERE}/programs/allocations.c")
    loop = "./allocations 20"
    table(f"Slowdown of a loop that only allocates, by the fastest of {ROUNDS} alternating runs", "alone", "`--heap`", "heaptrack", "ratio (20x)")
    alone, ours = map(min, zip(*([wall_under(recorder, loop) for recorder in ("", HEAP)] for _ in range(ROUNDS))))
    peer = wall_under(HEAPTRACK, loop)
    row(duration(alone), f"{ours / alone - 1:+.0%}", f"{peer / alone - 1:+.0%}", ratio(peer - alone, max(ours - alone, alone / 100), 20))

    table("Slowdown of clang++ beyond a plain recording", "plain recording", "`--heap` (3%)")
    plain, ours = map(min, zip(*([wall_under(recorder, w.PROGRAMS["clang++"]) for recorder in (PLAIN, HEAP)] for _ in range(ROUNDS))))
    row(duration(plain), judged(f"{ours / plain - 1:+.1%}", ours <= 1.03 * plain))

    table("scorch's own memory, from the recording to the profile", "20 million allocations", "200 million", "growth (at most 2x)")
    short, long = (own_memory(f"scorch record -q --heap -o heap.profile -- ./allocations {millions}") for millions in (20, 200))
    row(f"{short:.0f} MB", f"{long:.0f} MB", judged(f"{long / short:.1f}x", long <= 2 * short))


def by_leaf(folded: str) -> collections.Counter[str]:
    """Weights by the bare name of the function that allocated, which each tool decorates in its own way."""
    weights: collections.Counter[str] = collections.Counter()
    for line in folded.splitlines():
        stack, weight = line.rsplit(" ", 1)
        leaf = stack.rstrip(";").rsplit(";", 1)[-1].replace("(anonymous namespace)", "anonymous")
        weights[re.split(r"[(<]| \(|_\[", leaf)[0].split()[-1]] += round(float(weight))
    return weights


def agreement() -> None:
    table("Allocations by function, and the peak, beside heaptrack's", "program", "figure", "heaptrack", "scorch", "difference", "three standard errors")
    for program in ("clang++", "sqlite3"):
        for old in glob.glob("heap.tracked*"):
            os.remove(old)
        run(f"{HEAPTRACK} {w.PROGRAMS[program]}")
        run(f"scorch record -q --heap -o heap.profile -- {w.PROGRAMS[program]}")

        def theirs(kind: str) -> collections.Counter[str]:
            run(f"heaptrack_print -f {glob.glob('heap.tracked*')[0]} -p 0 -a 0 -T 0 -t 0 --flamegraph-cost-type {kind} -F heap.folded")
            return by_leaf(Path("heap.folded").read_text(errors="replace"))

        def ours(event: str, weight: str = "period") -> collections.Counter[str]:
            return by_leaf(output(f"scorch export --format folded --event {event} --weight {weight} -i heap.profile"))

        def compare(figure: str, exact: int, estimate: int, samples: float) -> None:
            error = 3 / math.sqrt(max(samples, 1))
            row(program, figure, f"{exact:,}", f"{estimate:,}", judged(f"{estimate / exact - 1:+.1%}", abs(estimate / exact - 1) <= error), f"{error:.0%}")

        counts, samples = ours("alloc-count"), ours("alloc-count", "samples")
        for name, exact in [item for item in theirs("allocations").most_common() if not item[0].startswith("0x")][:5]:
            compare(f"`{name}`", exact, counts[name], samples[name])
        compare("peak bytes", theirs("peak").total(), ours("peak-bytes").total(), ours("peak-bytes", "samples").total())
