"""A PostgreSQL server of our own, on loopback, and what recording it costs."""

import contextlib
import os
import re
import socket
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import ORDINARY, output, run, shared_folder

SECONDS = 1
# Left to the scheduler, they share a CPU in some runs and not in others, which changes the throughput by a third.
CLIENT_CPU, SERVER_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))


@dataclass
class Server:
    pid: int
    pgbench: str  # the command, without its workload

    def throughput(self, recorder: str) -> float:
        """Transactions a second under `pgbench -S`, with the recorder, if any, attached to the server."""
        attached = f"{recorder} -p {self.pid} -- " if recorder else ""
        printed = output(f"{attached}taskset -c {CLIENT_CPU} {self.pgbench} -n -S -c 4 -T {SECONDS}")
        return float(re.findall(r"tps = ([\d.]+)", printed)[0])

    def losses(self, recorders: list[str], rounds: int) -> tuple[float, list[float]]:
        """The throughput alone, and the share of it that each recorder costs in its round: medians over the rounds."""
        alone, *recorded = zip(*([self.throughput(recorder) for recorder in ["", *recorders]] for _ in range(rounds)))
        return statistics.median(alone), [statistics.median(1 - rate / base for rate, base in zip(rates, alone)) for rates in recorded]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def server() -> Iterator[Server]:
    """It runs as the ordinary user, who may therefore record it."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    data, port = shared_folder() / "database", free_port()
    if not data.exists():
        run(f"{ORDINARY} {programs}/initdb --no-sync -A trust -U bench {data}")
    run(f"{ORDINARY} taskset -c {SERVER_CPU} {programs}/pg_ctl start -D {data} -l {data}/log -o '-h 127.0.0.1 -p {port} -k {data}'")
    try:
        pgbench = f"env PGHOST=127.0.0.1 PGPORT={port} PGUSER=bench PGDATABASE=postgres {programs}/pgbench"
        run(f"{pgbench} -i -s 2")
        yield Server(int((data / "postmaster.pid").read_text().split()[0]), pgbench)
    finally:
        run(f"{ORDINARY} {programs}/pg_ctl stop -D {data} -m immediate")
