"""What a thread's start costs when its events are copied for each of many CPUs."""

import resource
import statistics

from measure import judged, row, run, shared_folder, table
from recording import AS_USER, ROUNDS

CPUS = 192


def thread_starts() -> None:
    table(f"As an ordinary user: starting and joining a thread on {CPUS} emulated CPUs, by the median of {ROUNDS} alternating runs",
          "alone", "scorch", "`perf record -g`", "ratio (at most 1, within 3%)")
    folder = shared_folder()
    run(f"gcc -O2 -pthread -o {folder}/thread_starts {folder}/programs/thread_starts.c")
    run(f"gcc -O2 -shared -fPIC -o {folder}/extra_cpus.so {folder}/programs/extra_cpus.c")
    (folder / "cpus").write_text(f"0-{CPUS - 1}\n")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    def microseconds(prefix: str) -> float:
        run(f"{AS_USER.user} {prefix} taskset -c 0 {folder}/thread_starts {folder}/start-time")
        return float((folder / "start-time").read_text())

    # The locked memory that is allowed follows the real CPUs, so perf needs small rings.
    ours, peer = (recorder.removeprefix(AS_USER.user) for recorder in AS_USER.recorders())
    emulated = f"env CPU_LIST={folder}/cpus LD_PRELOAD={folder}/extra_cpus.so"
    prefixes = ["", f"{emulated} {ours} --", f"{emulated} {peer} -m 4 --"]
    alone, under_ours, under_peer = map(statistics.median, zip(*([microseconds(prefix) for prefix in prefixes] for _ in range(ROUNDS))))
    row(*(f"{value:.0f} µs" for value in (alone, under_ours, under_peer)),
        judged(f"{under_ours / under_peer:.2f}", under_ours <= 1.03 * under_peer))
