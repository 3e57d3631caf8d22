"""A PostgreSQL server of our own, on loopback, and what recording it costs."""

import contextlib
import re
import socket
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import ORDINARY, output, run, shared_folder

SECONDS = 2


@dataclass
class Server:
    pid: int
    pgbench: str  # the command, without its workload

    def throughput(self, recorder: str) -> float:
        """Transactions a second under `pgbench -S`, with the recorder, if any, attached to the server."""
        attached = f"{recorder} -p {self.pid} -- " if recorder else ""
        printed = output(f"{attached}{self.pgbench} -n -S -c 4 -T {SECONDS}")
        return float(re.findall(r"tps = ([\d.]+)", printed)[0])

    def losses(self, recorders: list[str], rounds: int) -> tuple[float, list[float]]:
        """The throughput alone, and the share of it that each recorder costs: medians of alternating runs."""
        rates = zip(*([self.throughput(recorder) for recorder in ["", *recorders]] for _ in range(rounds)))
        alone, *recorded = map(statistics.median, rates)
        return alone, [1 - rate / alone for rate in recorded]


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
    run(f"{ORDINARY} {programs}/pg_ctl start -D {data} -l {data}/log -o '-h 127.0.0.1 -p {port} -k {data}'")
    try:
        pgbench = f"env PGHOST=127.0.0.1 PGPORT={port} PGUSER=bench PGDATABASE=postgres {programs}/pgbench"
        run(f"{pgbench} -i -s 2")
        yield Server(int((data / "postmaster.pid").read_text().split()[0]), pgbench)
    finally:
        run(f"{ORDINARY} {programs}/pg_ctl stop -D {data} -m immediate")
