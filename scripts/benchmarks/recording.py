"""What recording costs, and what it gets."""

import os
import re
import statistics
from pathlib import Path

import workloads as w
from measure import duration, judged, output, ratio, report, row, run, samples_in, table, timed

PERF_RECORD = "perf record --no-bpf-event --no-buildid-cache -z --call-graph dwarf,65528"
# The kernel takes the same samples into rings that overwrite themselves, and nothing reads them until the end.
UNREAD_RINGS = "perf record --no-bpf-event --no-buildid --overwrite --call-graph dwarf,65528"


def run_under(recorder: str, program: str) -> tuple[float, float]:
    """The recorder's own CPU time, and the program's wall time."""
    Path("timed.sh").write_text(f"TIMEFORMAT='%R %U %S'; {{ time {w.PROGRAMS[program]} >/dev/null 2>&1; }} 2> times\n")
    cost = run(f"{recorder} bash timed.sh")
    wall, user, system = map(float, Path("times").read_text().split())
    return cost.cpu - user - system, wall


def recorder_cost() -> None:
    table("Recorder CPU and file sizes at 999 Hz, against `perf record -z --call-graph dwarf,65528`", "program", "CPU", "perf's", "ratio (2x)",
          "capture, B/sample", "perf's", "ratio (2x)", "profile, B/sample", "ratio (10x)")
    for program in w.PROGRAMS:
        ours = statistics.median(run_under("scorch record --raw -F 999 -o cost.capture --", program)[0] for _ in range(3))
        peer = statistics.median(run_under(f"{PERF_RECORD} -F 999 -o cost.perf --", program)[0] for _ in range(3))
        run("scorch resolve -i cost.capture -o cost.profile")
        capture, perf, profile = (os.path.getsize(path) / samples_in(path) for path in ("cost.capture", "cost.perf", "cost.profile"))
        row(program, duration(ours), duration(peer), ratio(peer, ours, 2), f"{capture:,.0f}", f"{perf:,.0f}", ratio(perf, capture, 2),
            f"{profile:,.0f}", ratio(perf, profile, 10))


def slowdown() -> None:
    table("Slowdown of the program: fastest of 7 alternating runs", "program", "alone", "spread of its runs", "99 Hz (1%)", "floor",
          "999 Hz (3%)", "floor", "999 Hz under perf")
    ours, floor = "scorch record --raw -F {} -o cost.capture --", UNREAD_RINGS + " -F {} -o cost.perf --"
    recorders = ["", ours.format(99), floor.format(99), ours.format(999), floor.format(999), f"{PERF_RECORD} -F 999 -o cost.perf --"]
    for program in w.PROGRAMS:
        walls = list(zip(*([run_under(recorder, program)[1] for recorder in recorders] for _ in range(7))))
        alone = min(walls[0])
        low, low_floor, high, high_floor, perf = (min(runs) / alone - 1 for runs in walls[1:])
        row(program, duration(alone), f"{statistics.stdev(walls[0]) / alone:.1%}", judged(f"{low:+.1%}", low <= 0.01), f"{low_floor:+.1%}",
            judged(f"{high:+.1%}", high <= 0.03), f"{high_floor:+.1%}", f"{perf:+.1%}")


def start_up() -> None:
    table("Start-up", "command", "scorch", "perf", "target", "ratio")
    for name, ours, peer, target in [
        ("`record -- true`", "scorch record -o true.profile -- true", "perf record --no-bpf-event -g -o true.perf -- true", 3),
        ("`stat true`", "scorch stat true", "perf stat true", 2),
    ]:
        cost, peer_cost = timed(ours).wall, timed(peer).wall
        row(name, duration(cost), duration(peer_cost), f"{target}x", ratio(peer_cost, cost, target))


def perf_complete_share(call_graph: str, command: str) -> float:
    """The share of perf's own stacks that come down to the start of the process or of a thread."""
    run(f"perf record --no-bpf-event -F 999 {call_graph} -o stacks.perf -- {command}")
    stacks = [stack for stack in output("perf script --no-inline --max-stack 4096 -F ip,sym -i stacks.perf").split("\n\n") if stack.strip()]
    root = re.compile(r" (_start|__libc_start_main\S*|__libc_start_call_main|start_thread|\S*clone3?|_dl_start_user)$", re.MULTILINE)
    return sum(1 for stack in stacks if root.search(stack)) / len(stacks)


def complete_stacks() -> None:
    table("Complete stacks", "program", "scorch (99%)", "`perf record -g`", "`--call-graph dwarf`", "`--call-graph dwarf,65528`")
    programs = {name: w.PROGRAMS[name] for name in ("sqlite3", "python3", "clang++")} | {
        "openssl speed": "openssl speed -seconds 1 -bytes 8192 sha256 sha512 aes-128-cbc rsa2048 ecdsap256",
        "xz": f"xz -T2 -k -c {os.path.realpath('/usr/bin/python3')}",
        "g++": w.PROGRAMS["clang++"].replace("clang++", "g++", 1),
    }
    for name, command in programs.items():
        run(f"scorch record -o stacks.profile -- {command}")
        share = report("stacks.profile")["quality"]["complete_stacks"]
        peers = (perf_complete_share(mode, command) for mode in ("-g", "--call-graph dwarf", "--call-graph dwarf,65528"))
        row(name, judged(f"{share:.1%}", share >= 0.99), *(f"{peer:.1%}" for peer in peers))
