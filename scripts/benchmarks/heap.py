"""What --heap costs, and whether its figures are heaptrack's."""

import collections
import glob
import os
import re
import statistics
from pathlib import Path

import workloads as w
from measure import duration, judged, output, own_memory, ratio, row, run, table

PLAIN, HEAP = "scorch record -q --raw -o heap.capture --", "scorch record -q --raw --heap -o heap.capture --"
HEAPTRACK = "heaptrack -o heap.tracked"
ROUNDS = 3
ESTIMATES = 6
COMPARED = {
    "clang++": f"clang++ -fsyntax-only {w.HERE}/programs/templates.cpp",
    "perl": "perl -e 'my %h; push @{$h{$_ % 50021}}, q(x) x ($_ % 300) for 1..400000; print scalar split /x/, join q(,), sort keys %h'",
}


def wall_under(recorder: str, command: str) -> float:
    """Without the recorder's own start and end. heaptrack follows no child, so it is timed from outside."""
    Path("outer.sh").write_text(f"TIMEFORMAT=%R; {{ time {command} >/dev/null 2>&1; }} 2> times\n")
    if recorder == HEAPTRACK:
        return run(f"{recorder} {command}").wall - run(f"{recorder} ./allocations 0").wall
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
        leaf, removed = stack.rstrip(";").rsplit(";", 1)[-1].replace("(anonymous namespace)", "anonymous").removesuffix("_[i]"), 1
        while removed:
            leaf, removed = re.subn(r"<[^<>]*>", "", leaf)
        weights[leaf.split("(")[0].replace("operator ", "operator_").strip().rsplit(" ", 1)[-1]] += round(float(weight))
    return weights


def tracked(kind: str) -> collections.Counter[str]:
    run(f"heaptrack_print -f {glob.glob('heap.tracked*')[0]} -p 0 -a 0 -T 0 -t 0 --flamegraph-cost-type {kind} -F heap.folded")
    return by_leaf(Path("heap.folded").read_text(errors="replace"))


def sampled(command: str) -> tuple[collections.Counter[str], int]:
    """The allocations by function, and the bytes at the peak."""
    run(f"scorch record -q --heap -o heap.profile -- {command}")
    counts, peak = (by_leaf(output(f"scorch export --format folded --event {event} -i heap.profile")) for event in ("alloc-count", "peak-bytes"))
    return counts, peak.total()


def agreement() -> None:
    table(f"Allocations by function, and the peak: heaptrack's counts, and the mean of {ESTIMATES} estimates", "program", "figure", "heaptrack",
          "scorch", "difference", "spread of one estimate")
    for program, command in COMPARED.items():
        for old in glob.glob("heap.tracked*"):
            os.remove(old)
        run(f"{HEAPTRACK} {command}")
        exact = tracked("allocations")
        runs = [sampled(command) for _ in range(ESTIMATES)]
        names = [name for name, count in exact.most_common() if not name.startswith("0x") and count > exact.total() / 1000][:5]
        figures = [(f"`{name}`", exact[name], [counts[name] for counts, _ in runs]) for name in names]
        for figure, truth, estimates in [*figures, ("peak bytes", tracked("peak").total(), [peak for _, peak in runs])]:
            mean, spread = statistics.mean(estimates), statistics.stdev(estimates)
            row(program, figure, f"{truth:,}", f"{mean:,.0f}", judged(f"{mean / truth - 1:+.1%}", abs(mean - truth) <= 3 * spread), f"{spread / truth:.1%}")
