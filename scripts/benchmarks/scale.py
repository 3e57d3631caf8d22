"""Ten times the usual size."""

import os
import shutil
from pathlib import Path

import workloads as w
from measure import ROOT, duration, judged, output, report, row, run, samples_in, table, timed


def on_every_core(program: str, seconds: int) -> str:
    loop = f"timeout {seconds} sh -c 'while :; do {w.PROGRAMS[program]}; done'"
    Path(f"busy-{program}.sh").write_text(f"{loop} & " * len(os.sched_getaffinity(0)) + "wait\n")
    return f"sh busy-{program}.sh"


def drainer() -> None:
    table("Keeping up", "recording", "samples", "lost records (0)")
    shutil.rmtree("self", ignore_errors=True)
    run(f"cmake -S {ROOT} -B self -G Ninja -DBUILD_TESTING=OFF")
    for name, options in [
        ("clang++ on every core, 10 kHz", f"-F 10000 -- {on_every_core('clang++', 5)}"),
        ("python3 on every core, 10 kHz", f"-F 10000 -- {on_every_core('python3', 5)}"),
        ("a parallel build of scorch, 999 Hz", "-- cmake --build self --target scorch"),
    ]:
        run(f"scorch record -o busy.profile {options}")
        quality = report("busy.profile")["quality"]
        row(name, f"{quality['samples']:,}", judged(str(quality["lost_records"]), quality["lost_records"] == 0))
    print("\n### The drainer's ceiling on replayed rings\n")
    for program in ("clang++", "python3"):
        print(f"- {program}:", " ".join(output(f"{ROOT}/build/tests/drainer_bench/drainer_bench {w.capture(program, w.LARGE)}").split()))


def record_millions(program: str, millions: int) -> str:
    capture = f"{program}-{millions}M.capture"
    if not os.path.exists(capture):
        # A virtual machine's timer delivers far fewer samples than are asked for, so a trial gives the rate.
        record = f"scorch record --raw -F 20000 -o {capture} --"
        run(f"{record} {on_every_core(program, 3)}")
        run(f"{record} {on_every_core(program, round(3 * millions * 1_030_000 / samples_in(capture)))}")
    return capture


def many_samples(cases: tuple[tuple[str, int], ...]) -> None:
    table("Millions of samples", "program", "samples", "resolve", "a sample (within 20% at ten times)", "memory (< 256 MB a million)",
          "`report` (< 0.3 s a million)", "`flame`", "pprof export")
    per_sample = {}
    for program, millions in cases:
        capture = record_millions(program, millions)
        cost = run(f"scorch resolve -i {capture} -o many.profile")
        samples = samples_in("many.profile")
        each = cost.wall / samples
        readers = [timed(f"scorch {reader} -i many.profile", 0).wall for reader in ("report", "flame -o -", "export --format pprof")]
        row(program, f"{samples:,}", duration(cost.wall), judged(f"{each * 1e6:.2f} us", each <= 1.2 * per_sample.setdefault(program, each)),
            judged(f"{cost.peak_mb:.0f} MB", cost.peak_mb < 256 * millions), judged(duration(readers[0]), readers[0] < 0.3 * millions),
            *map(duration, readers[1:]))


def large_debug_info() -> None:
    table("Debug info that is not sampled", "compile units", "binary", "resolve")
    w.once("unit.o", f"g++ -O1 -g -c {w.HERE}/programs/templates.cpp -o unit.o")
    # With its symbols local and its groups gone, the linker keeps every copy of the unit.
    w.once("filler.o", "ld -r --force-group-allocation unit.o -o filler.o && objcopy -w -L '*' filler.o")
    for copies in (1, 120):
        binary = w.once(f"units-{copies}", f"g++ -O2 -g {ROOT}/src/demo/app.cpp {'filler.o ' * copies}-Wl,-z,muldefs -o units-{copies}")
        run(f"scorch record --raw -o units.capture -- ./{binary}")
        row(copies + 1, f"{os.path.getsize(binary) / 1e6:.0f} MB", duration(timed("scorch resolve -i units.capture -o out.profile").wall))
