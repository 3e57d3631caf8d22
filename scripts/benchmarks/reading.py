"""From a recording to a result."""

import os

import workloads as w
from measure import duration, judged, ratio, report, row, run, samples_in, table, timed


def megabytes(path: str) -> float:
    return os.path.getsize(path) / 1e6


def floor_seconds(path: str) -> float:
    """To start a program and have the kernel copy the file to it."""
    return timed(f"dd if={path} of=/dev/null bs=256K", 0.3).wall


def capture_to_svg() -> None:
    table("Capture to SVG", "program", "samples (perf's)", "scorch", "memory (< 256 MB)", "`perf script` alone", "ratio (28x on clang++, else 10x)")
    for program in w.PROGRAMS:
        capture, perf = w.capture(program, w.LARGE), w.perf_data(program, w.LARGE)
        ours = timed(f"scorch flame -i {capture} -o out.svg")
        script = timed(f"perf script --no-inline -i {perf}").wall
        row(program, f"{samples_in(capture):,} ({samples_in(perf):,})", duration(ours.wall), judged(f"{ours.peak_mb:.0f} MB", ours.peak_mb < 256),
            duration(script), ratio(script, ours.wall, 28 if program == "clang++" else 10))


def text_inputs() -> None:
    table("`perf script` text to folded", "program", "size", "scorch", "rate", "floor", "times the floor (at most 4)")
    for program in w.PROGRAMS:
        text = w.perf_text(program, w.LARGE)
        ours, floor = timed(f"scorch export --format folded -i {text}").wall, floor_seconds(text)
        row(program, f"{megabytes(text):.1f} MB", duration(ours), f"{megabytes(text) / ours:,.0f} MB/s", duration(floor),
            judged(f"{ours / floor:.1f}", ours <= 4 * floor))
    table("Folded text to SVG", "program", "size", "scorch", "flamegraph.pl", "ratio (40x)")
    folded = w.folded("clang++", w.LARGE)
    ours, peer = timed(f"scorch flame -i {folded} -o -").wall, timed(f"{w.flamegraph_pl()} {folded}").wall
    row("clang++", f"{megabytes(folded):.1f} MB", duration(ours), duration(peer), ratio(peer, ours, 40))


def perf_data() -> None:
    table("Resolving a perf.data with 32 KB stack copies", "program", "size", "scorch, with names", "`samply import`, without", "ratio (5x)")
    samply = w.samply()
    for program in w.PROGRAMS:
        data = w.perf_data(program, w.LARGE, 32768)
        ours = timed(f"scorch resolve -i {data} -o out.profile").wall
        peer = timed(f"{samply} import --save-only -o out.json {data}").wall if samply else None
        row(program, f"{megabytes(data):.0f} MB", duration(ours), *([duration(peer), ratio(peer, ours, 5)] if peer else ["not installed", ""]))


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
