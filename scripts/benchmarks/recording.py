"""What recording costs, and what it gets."""

import functools
import os
import re
import statistics
import time
from dataclasses import dataclass

import postgres
import workloads as w
from measure import ORDINARY, duration, judged, output, ratio, report, row, run, samples_in, shared_folder, table, timed

PERF_RECORD = "perf record --no-bpf-event --no-buildid-cache -z --call-graph dwarf,65528"
ROUNDS = int(os.environ.get("SCORCH_BENCH_ROUNDS", 7))
SERVER_ROUNDS = 3 * ROUNDS  # each is short


@functools.cache
def programs() -> dict[str, str]:
    """Commands that any user can run. SCORCH_BENCH_PROGRAMS chooses among them."""
    folder = shared_folder()
    run(f"gcc -O2 -pthread -o {folder}/hand_over {folder}/programs/hand_over.c")
    known = {"hand-overs": f"taskset -c 0 {folder}/hand_over"}
    known |= {name: command.replace(str(w.HERE), str(folder)) for name, command in w.PROGRAMS.items()}
    return {name: known[name] for name in os.environ.get("SCORCH_BENCH_PROGRAMS", " ".join(known)).split()}


def run_under(recorder: str, program: str) -> tuple[float, float]:
    """The recorder's own CPU time, and the program's wall time."""
    script, times = shared_folder() / "timed.sh", shared_folder() / "times"
    script.write_text(f"TIMEFORMAT='%R %U %S'; {{ time {programs()[program]} >/dev/null 2>&1; }} 2> {times}\n")
    times.unlink(missing_ok=True)
    cost = run(f"{recorder} bash {script}")
    wall, user, system = map(float, times.read_text().split())
    return cost.cpu - user - system, wall


@dataclass
class Comparison:
    """scorch and `perf record -g` at 999 Hz, for one kind of user."""

    title: str
    user: str
    sampler: str

    def recorders(self, options: str = "") -> list[str]:
        files = shared_folder() / self.sampler
        chains = " --user-callchains" if self.user else ""  # some kernels refuse the rest outright
        return [f"{self.user} {shared_folder()}/scorch record -q --sampler {self.sampler} {options} -o {files}.profile",
                f"{self.user} perf record --no-bpf-event --no-buildid-cache -g{chains} -F 999 -o {files}.perf"]


AS_ROOT = Comparison("With BPF", "", "bpf")
AS_USER = Comparison("As an ordinary user", ORDINARY, "perf")


def recorder_cost() -> None:
    table("Recorder CPU and file sizes at 999 Hz, against `perf record -z --call-graph dwarf,65528`", "program", "CPU", "perf's", "ratio (4x)",
          "capture, B/sample", "perf's", "ratio (2x)", "profile, B/sample", "ratio (10x)")
    for program in programs():
        ours = statistics.median(run_under("scorch record --raw -F 999 -o cost.capture --", program)[0] for _ in range(3))
        peer = statistics.median(run_under(f"{PERF_RECORD} -F 999 -o cost.perf --", program)[0] for _ in range(3))
        run("scorch resolve -i cost.capture -o cost.profile")
        capture, perf, profile = (os.path.getsize(path) / samples_in(path) for path in ("cost.capture", "cost.perf", "cost.profile"))
        row(program, duration(ours), duration(peer), ratio(peer, ours, 4), f"{capture:,.0f}", f"{perf:,.0f}", ratio(perf, capture, 2),
            f"{profile:,.0f}", ratio(perf, profile, 10))


def slowdown(comparison: Comparison) -> None:
    table(f"{comparison.title}: slowdown at 999 Hz, by the fastest of {ROUNDS} alternating runs", "program", "alone", "spread of its runs",
          "scorch", "`perf record -g`", "target")
    recorders = [comparison.user, *(f"{recorder} --" for recorder in comparison.recorders())]
    for program in programs():
        walls = list(zip(*([run_under(recorder, program)[1] for recorder in recorders] for _ in range(ROUNDS))))
        alone = min(walls[0])
        ours, peer = (min(runs) / alone - 1 for runs in walls[1:])
        target = peer + 0.03 if comparison is AS_USER else 0.05 if program in ("hand-overs", "processes") else 0.03
        row(program, duration(alone), f"{statistics.stdev(walls[0]) / alone:.1%}", judged(f"{ours:+.1%}", ours <= target), f"{peer:+.1%}",
            f"{target:.1%}")


def server(comparison: Comparison) -> None:
    table(f"{comparison.title}: PostgreSQL's throughput lost under `pgbench -S`, by the median of {SERVER_ROUNDS} alternating runs",
          "alone, a second", "scorch", "`perf record -g`", "target")
    with postgres.server() as database:
        alone, (ours, peer) = database.losses(comparison.recorders(), SERVER_ROUNDS)
    target = peer + 0.03 if comparison is AS_USER else 0.07
    row(f"{alone:,.0f}", judged(f"{ours:.1%}", ours <= target), f"{peer:.1%}", f"{target:.1%}")


def server_waits() -> None:
    table(f"PostgreSQL's throughput lost to `--off-cpu` under `pgbench -S`, by the median of {SERVER_ROUNDS} alternating runs", "alone, a second",
          "scorch (15%)", "`perf record -g`, also sampling each context switch")
    ours, peer = AS_ROOT.recorders("--off-cpu")
    with postgres.server() as database:
        alone, (lost, peer_lost) = database.losses([ours, f"{peer} -e cpu-clock -e context-switches/period=1/"], SERVER_ROUNDS)
    row(f"{alone:,.0f}", judged(f"{lost:.1%}", lost <= 0.15), f"{peer_lost:.1%}")


def short_processes() -> None:
    table("Thousands of tiny processes at 99 Hz", "CPU time", "in the profile", "`[unsampled]` (2%)")
    run(f"scorch record -F 99 -e cpu-clock -o short.profile -- {w.PROGRAMS['processes']}")
    weights = [line.rsplit(" ", 1) for line in output("scorch export --format folded -i short.profile").splitlines()]
    shown = sum(float(weight) for _, weight in weights)
    unsampled = sum(float(weight) for stack, weight in weights if stack.endswith("[unsampled]")) / shown
    used = report("short.profile")["totals"]["task-clock"]
    row(duration(used / 1e9), duration(shown / 1e9), judged(f"{unsampled:.1%}", unsampled < 0.02))


def start_up() -> None:
    table("Start-up", "command", "scorch", "perf", "target", "ratio")
    for name, ours, peer, target in [
        ("`record -- true`", "scorch record -o true.profile -- true", "perf record --no-bpf-event -g -o true.perf -- true", 3),
        ("`stat true`", "scorch stat true", "perf stat true", 2),
    ]:
        cost, peer_cost = timed(ours).wall, timed(peer).wall
        row(name, duration(cost), duration(peer_cost), f"{target}x", ratio(peer_cost, cost, target))


def wait_at_exit() -> None:
    def seconds(recorder: str, command: str) -> float:
        ended_ns = int(output(f"{recorder} -- bash -c '{command} >/dev/null; echo ${{EPOCHREALTIME/[.,]/}}000'"))
        return (time.time_ns() - ended_ns) / 1e9

    table("The wait between a short command's end and its recorder's, by the median of 15 runs", "command", "scorch (10 ms)", "`perf record -g`")
    for name, command in {"gzip": "gzip -1 </usr/bin/python3", "python3": '/usr/bin/python3 -c "sum(range(10 ** 7))"'}.items():
        ours, peer = (statistics.median(seconds(recorder, command) for _ in range(15))
                      for recorder in ("scorch record -q -o exit.profile", "perf record -q --no-bpf-event -g -o exit.perf"))
        row(name, judged(duration(ours), ours < 0.01), duration(peer))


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
