"""From a recording to a result."""

import functools
import os
import shutil

import workloads as w
from measure import duration, judged, ratio, report, row, run, samples_in, table, timed

# Debian has no stackcollapse-perf.pl. Where both were measured, it read 31 MB/s and flamegraph.pl 29 MB in 2.5 s.
COLLAPSE_RATE_OVER_FLAMEGRAPH = 31 / (29 / 2.5)


def megabytes(path: str) -> float:
    return os.path.getsize(path) / 1e6


@functools.cache
def flamegraph_seconds(program: str, samples: int) -> float:
    return timed(f"{w.flamegraph_pl()} {w.folded(program, samples)}").wall


def collapse_seconds(program: str, samples: int) -> float:
    text = w.perf_text(program, samples)
    if shutil.which("stackcollapse-perf.pl"):
        return timed(f"stackcollapse-perf.pl {text}").wall
    flamegraph_rate = megabytes(w.folded("clang++", w.LARGE)) / flamegraph_seconds("clang++", w.LARGE)
    return megabytes(text) / (flamegraph_rate * COLLAPSE_RATE_OVER_FLAMEGRAPH)


def floor_seconds(path: str) -> float:
    """To start a program and have the kernel copy the file to it."""
    return timed(f"dd if={path} of=/dev/null bs=256K", 0.3).wall


def note_estimate() -> None:
    if not shutil.which("stackcollapse-perf.pl"):
        print(f"\nstackcollapse-perf.pl is not installed: it is taken to read {COLLAPSE_RATE_OVER_FLAMEGRAPH:.2f} times", end=" ")
        print("as many bytes a second as flamegraph.pl did in this run.")


def capture_to_svg() -> None:
    table("Capture to SVG", "program", "samples (perf's)", "scorch", "memory (< 256 MB)", "`perf script`", "ratio (10x on large clang++)",
          "whole pipeline", "ratio (20x)")
    for program, size in w.CASES:
        capture, perf = w.capture(program, size), w.perf_data(program, size)
        ours = timed(f"scorch flame -i {capture} -o out.svg")
        script = timed(f"perf script --no-inline -i {perf}").wall
        pipeline = script + collapse_seconds(program, size) + flamegraph_seconds(program, size)
        row(program, f"{samples_in(capture):,} ({samples_in(perf):,})", duration(ours.wall), judged(f"{ours.peak_mb:.0f} MB", ours.peak_mb < 256),
            duration(script), ratio(script, ours.wall, 10 if (program, size) == ("clang++", w.LARGE) else 0),
            duration(pipeline), ratio(pipeline, ours.wall, 20))
    note_estimate()


def text_inputs() -> None:
    table("`perf script` text to folded", "program", "size", "scorch", "rate", "floor", "stackcollapse-perf.pl", "ratio (40x)")
    for program, size in w.CASES:
        text = w.perf_text(program, size)
        ours, peer = timed(f"scorch export --format folded -i {text}").wall, collapse_seconds(program, size)
        row(program, f"{megabytes(text):.1f} MB", duration(ours), f"{megabytes(text) / ours:,.0f} MB/s", duration(floor_seconds(text)),
            duration(peer), ratio(peer, ours, 40))
    note_estimate()
    table("Folded text to SVG", "program", "size", "scorch", "floor", "flamegraph.pl", "ratio (40x)")
    for program, size in w.CASES:
        folded = w.folded(program, size)
        ours, peer = timed(f"scorch flame -i {folded} -o -").wall, flamegraph_seconds(program, size)
        row(program, f"{megabytes(folded):.1f} MB", duration(ours), duration(floor_seconds(folded)), duration(peer), ratio(peer, ours, 40))


def perf_data() -> None:
    table("Resolving a perf.data with 32 KB stack copies", "program", "size", "scorch, with names", "`samply import`, without", "ratio (3x)")
    samply = w.samply()
    for program, size in w.CASES:
        data = w.perf_data(program, size, 32768)
        ours = timed(f"scorch resolve -i {data} -o out.profile").wall
        peer = timed(f"{samply} import --save-only -o out.json {data}").wall if samply else None
        row(program, f"{megabytes(data):.0f} MB", duration(ours), *([duration(peer), ratio(peer, ours, 3)] if peer else ["not installed", ""]))


def views() -> None:
    table("Views of a large recording", "program", "view", "scorch", "perf", "ratio (10x)")
    for program in ("clang++", "python3"):
        ours, perf = w.profile(program, w.LARGE), w.perf_data(program, w.LARGE)
        named = (entry["name"] for entry in report(ours)["rows"] if not {"+", "[", "<", "@"} & set(entry["name"]))
        hottest = next(name for name in named if name.startswith(("llvm::", "_PyEval"))).split("(")[0]
        perf_report = f"perf report --stdio --no-inline -i {perf}"
        for view, our_command, peer_command in [
            ("`report`", f"report -i {ours}", f"{perf_report} -g none"),
            ("`report --by module`", f"report --by module -i {ours}", f"{perf_report} -g none --sort dso"),
            ("`report --tree`", f"report --tree -i {ours}", perf_report),
            ("`report --callers`", f"report --callers {hottest} -i {ours}", f"{perf_report} -g caller -S {hottest}"),
            ("`annotate --asm`", f"annotate --asm -i {ours} {hottest}", f"perf annotate --stdio -i {perf} {hottest}"),
            ("`diff`", f"diff {ours} {ours}", f"perf diff {perf} {perf}"),
        ]:
            cost, peer = timed(f"scorch {our_command}", 0.5).wall, run(peer_command).wall
            row(program, view, duration(cost), duration(peer), ratio(peer, cost, 10))


def formats() -> None:
    sizes = (w.SMALL, w.LARGE)
    table("Each importer and exporter, on clang++", "step", *(f"{size:,} samples" for size in sizes))
    inputs = {"profile": w.profile, "capture": w.capture, "perf.data": w.perf_data, "`perf script` text": w.perf_text, "folded text": w.folded}
    for name, make in inputs.items():
        row(f"report from {name}", *(duration(timed(f"scorch report -i {make('clang++', size)}", 0.5).wall) for size in sizes))
    for name in ("folded", "speedscope", "pprof", "firefox", "perf-script"):
        commands = (f"scorch export --format {name} -i {w.profile('clang++', size)}" for size in sizes)
        row(f"export as {name}", *(duration(timed(command, 0.5).wall) for command in commands))
