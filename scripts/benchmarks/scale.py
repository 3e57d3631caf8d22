"""Ten times the usual size."""

import contextlib
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import workloads as w
from measure import ROOT, duration, judged, output, own_memory, report, row, run, samples_in, table, timed


SCRIPTS = {"Python, 30 frames deep": f"/usr/bin/python3 {w.HERE}/programs/thirty_deep.py", "Java": f"java {w.HERE}/programs/Ledger.java",
           "Node": f"node {w.HERE}/programs/ledger.js"}


def on_every_core(program: str, seconds: int) -> str:
    loop = f"timeout {seconds} sh -c 'while :; do {(w.PROGRAMS | SCRIPTS)[program]}; done'"
    Path("busy.sh").write_text(f"{loop} & " * len(os.sched_getaffinity(0)) + "wait\n")
    return "sh busy.sh"


def drainer() -> None:
    table("Keeping up", "recording", "samples", "lost records (0)")
    shutil.rmtree("self", ignore_errors=True)
    run(f"cmake -S {ROOT} -B self -G Ninja -DBUILD_TESTING=OFF")
    for name, options in [
        ("clang++ on every core, 10 kHz", f"-F 10000 -- {on_every_core('clang++', 5)}"),
        ("python3 on every core, 10 kHz", f"-F 10000 -- {on_every_core('python3', 5)}"),
        ("a parallel build of scorch, 999 Hz", "-- cmake --build self --target scorch"),
    ]:
        run(f"scorch record --raw -o busy.capture {options}")
        quality = report("busy.capture")["quality"]
        row(name, f"{quality['samples']:,}", judged(str(quality["lost_records"]), quality["lost_records"] == 0))
    run("strace -f -z -e trace=openat -o opened scorch resolve -i busy.capture -o busy.profile")
    binaries = {entry["module"] for entry in report("busy.profile")["rows"] if "module" in entry}
    opened = Counter(path for path in re.findall(r'"(/[^"]+)"', Path("opened").read_text()) if path in binaries)
    most = max(opened.values())
    print(f"\nResolving the build opened {len(opened)} binaries; the most opens of one (1): {judged(str(most), most == 1)}.")


def busiest_thread_seconds(command: str) -> float:
    recorder = subprocess.Popen(["sh", "-c", f"exec {command}"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    most = 0
    while recorder.poll() is None:
        with contextlib.suppress(OSError, IndexError):
            most = max([most, *(int(path.read_text().split()[0]) for path in Path(f"/proc/{recorder.pid}/task").glob("*/schedstat"))])
        time.sleep(0.05)
    return most / 1e9


def ceiling() -> None:
    """The recorder keeps up for as long as its busiest thread has time to spare."""
    table("The recorder's ceiling, from real recordings at 10 kHz", "program", "samples", "lost records", "busiest thread, a sample",
          "busy cores at 999 Hz (256)")
    for program in ("sqlite3", "clang++", *SCRIPTS):
        seconds = busiest_thread_seconds(f"scorch record --raw -F 10000 -o busy.capture -- {on_every_core(program, 8)}")
        quality = report("busy.capture")["quality"]
        cores = quality["samples"] / seconds / 999
        row(program, f"{quality['samples']:,}", quality["lost_records"], f"{seconds / quality['samples'] * 1e6:.1f} us",
            judged(f"{cores:.0f}", cores > 256))


def record_millions(program: str, millions: int) -> str:
    capture = f"{program}-{millions}M.capture"
    if not os.path.exists(capture):
        # A virtual machine's timer delivers far fewer samples than are asked for, so a trial gives the rate.
        record = f"scorch record --raw -F 20000 -o {capture} --"
        run(f"{record} {on_every_core(program, 3)}")
        run(f"{record} {on_every_core(program, round(3 * millions * 1_030_000 / samples_in(capture)))}")
    return capture


READERS = {
    "`report --tree`": "report --tree -i {0}",
    "`flame`": "flame -o - -i {0}",
    "`diff`": "diff {0} {0}",
    **{name: f"export --format {name} -i {{0}}" for name in ("folded", "speedscope", "pprof", "firefox", "perf-script")},
}


def many_samples(sizes: tuple[int, ...]) -> None:
    cases = [(program, millions) for program in ("clang++", "python3") for millions in sizes]
    table("Millions of samples", "program", "samples", "resolve", "a sample (within 20% at ten times)",
          "memory beyond mapped files (< 256 MB a million)", "`report` (< 0.3 s a million)")
    per_sample = {}
    for program, millions in cases:
        profile = f"{program}-{millions}M.profile"
        command = f"scorch resolve -i {record_millions(program, millions)} -o {profile}"
        megabytes = own_memory(command)
        seconds, samples = timed(command, 0).wall, samples_in(profile)
        each, table_seconds = seconds / samples, timed(f"scorch report -i {profile}", 0).wall
        row(program, f"{samples:,}", duration(seconds), judged(f"{each * 1e6:.2f} us", each <= 1.2 * per_sample.setdefault(program, each)),
            judged(f"{megabytes:.0f} MB", megabytes < 256 * millions), judged(duration(table_seconds), table_seconds < 0.3 * millions))
    table("The other readers on those profiles", "reader", *(f"{program}, {millions} million" for program, millions in cases))
    for name, reader in READERS.items():
        row(name, *(duration(run("scorch " + reader.format(f"{program}-{millions}M.profile")).wall) for program, millions in cases))


def large_debug_info() -> None:
    table("Debug info that is not sampled", "compile units", "binary", "resolve")
    w.once("unit.o", f"g++ -O1 -g -c {w.HERE}/programs/templates.cpp -o unit.o")
    # With its symbols local and its groups gone, the linker keeps every copy of the unit.
    w.once("filler.o", "ld -r --force-group-allocation unit.o -o filler.o && objcopy -w -L '*' filler.o")
    for copies in (1, 120):
        binary = w.once(f"units-{copies}", f"g++ -O2 -g {ROOT}/src/demo/app.cpp {'filler.o ' * copies}-Wl,-z,muldefs -o units-{copies}")
        run(f"scorch record --raw -o units.capture -- ./{binary}")
        row(copies + 1, f"{os.path.getsize(binary) / 1e6:.0f} MB", duration(timed("scorch resolve -i units.capture -o out.profile").wall))
