"""A store of many hosts' profiles, and the recorder that is always on."""

import itertools
import os
import random
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import ROOT, duration, judged, output, row, run, table, timed

SAMPLES_A_MINUTE = 19 * 8 * 60  # eight busy cores at the service's rate
DISTINCT_STACKS = 200_000
CHURN_MINUTES = float(os.environ.get("CHURN_MINUTES", 20))


class Server:
    def __init__(self, port: int) -> None:
        self.port = port
        self.url = f"clickhouse://127.0.0.1:{port}/profiles"

    def sql(self, statement: str) -> list[str]:
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/", statement.encode()) as answer:
            return answer.read().decode().split()

    def size(self, name: str) -> tuple[int, int]:
        """A table's rows and bytes on disk."""
        self.sql(f"OPTIMIZE TABLE profiles.{name} FINAL")
        rows, size = self.sql(f"SELECT sum(rows), sum(bytes_on_disk) FROM system.parts WHERE active AND table = '{name}'")
        return int(rows), int(size)


@contextmanager
def clickhouse() -> Iterator[Server]:
    folder = Path("clickhouse").resolve()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = Server(free.getsockname()[1])
    (folder / "config.xml").write_text(f"""<yandex><logger><level>none</level><console>1</console></logger>
      <listen_host>127.0.0.1</listen_host><http_port>{server.port}</http_port><path>{folder}/</path>
      <mark_cache_size>500000000</mark_cache_size><users_config>{folder}/config.xml</users_config>
      <profiles><default><max_threads>{len(os.sched_getaffinity(0))}</max_threads></default></profiles><quotas><default/></quotas>
      <users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default></users>
      </yandex>""")
    os.environ.update(no_proxy="127.0.0.1", SCORCH_SPOOL=str(folder / "spool"))
    process = subprocess.Popen(["/usr/sbin/clickhouse-server", f"--config-file={folder}/config.xml"],
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while process.poll() is None:
            try:
                server.sql("SELECT 1")
                break
            except OSError:
                time.sleep(0.05)
        yield server
    finally:
        process.kill()
        process.wait()
        shutil.rmtree(folder)


def push_one_hosts_hour(server: Server) -> None:
    """Sixty slices of a made-up service, whose nth hottest stack has 1/n of the first one's samples."""
    chance = random.Random(1)
    stacks = [";".join(f"server::start_{depth}" for depth in range(12))]
    while len(stacks) < DISTINCT_STACKS:
        function = chance.randrange(20_000)
        stacks.append(f"{chance.choice(stacks)};shop::part_{function % 300}::Handler::step_{function}")
    chance.shuffle(stacks)
    shares = list(itertools.accumulate(1 / rank for rank in range(1, len(stacks) + 1)))
    for minute in range(60):
        counts = Counter(chance.choices(stacks, cum_weights=shares, k=SAMPLES_A_MINUTE))
        Path("slice.folded").write_text("".join(f"{stack} {count}\n" for stack, count in counts.items()))
        os.utime("slice.folded", (time.time() - 60 * minute,) * 2)
        run(f"scorch push -i slice.folded --to {server.url} --label service=web --label host=0")


def add_hosts(server: Server, first: int, end: int) -> None:
    """Copies host 0's rows inside the server, which is far quicker than 60 pushes for each."""
    columns = server.sql("SELECT name FROM system.columns WHERE database = 'profiles' AND table = 'scorch_samples'")
    changed = {"labels": "[concat('host=', toString(host)), 'service=web']", "slice": "cityHash64(slice, host)"}
    values = ", ".join(changed.get(name, name) for name in columns)
    for start in range(first, end, 25):
        server.sql(f"INSERT INTO profiles.scorch_samples SELECT {values} FROM profiles.scorch_samples "
                   f"ARRAY JOIN {list(range(start, min(start + 25, end)))} AS host PREWHERE has(labels, 'host=0')")
    while server.sql("SELECT table FROM system.merges"):
        time.sleep(0.2)


def queries(ten_times: bool = False) -> None:
    with clickhouse() as server:
        push_one_hosts_hour(server)
        table("One simulated host's hour in the store", "table", "rows", "bytes on disk")
        for name in ("scorch_samples", "scorch_stacks", "scorch_frames"):
            row(name, *(f"{figure:,}" for figure in server.size(name)))
        table("A flame graph of an hour", "hosts", "samples", "weights summed", "distinct stacks", "time (100 hosts: 2 s)")
        for first, hosts in ((1, 100), (100, 1000))[:2 if ten_times else 1]:
            add_hosts(server, first, hosts)
            figures = server.sql("SELECT sum(arraySum(weights)), sum(length(weights)) FROM profiles.scorch_samples")
            figures += server.sql("SELECT uniqExact(hash) FROM profiles.scorch_stacks")
            seconds = timed(f"scorch flame -i {server.url} --where service=web --since 2h -o fleet.svg").wall
            row(f"{hosts:,}", *(f"{int(figure):,}" for figure in figures), judged(duration(seconds), hosts > 100 or seconds < 2))


# Each round runs a binary that is new and then deleted, an interpreter, and some small tools.
CHURN = """while :; do
  echo "int main() { for (volatile long i = 0; i < 30000000; i++); return $RANDOM * 0; }" | gcc -g -xc - -o churn-$$ && ./churn-$$
  rm -f churn-$$; python3 -c 'sum(range(500000))'; for i in 1 2 3 4 5; do ls -l /usr/bin | sort | gzip >/dev/null; done; sleep 1
done"""


def always_on() -> None:
    command = re.search(r"^ExecStart=(.*)", (ROOT / "scripts/systemd/scorch.service").read_text(), re.M)[1]
    with clickhouse() as server:
        recorder = subprocess.Popen(["bash", "-c", f"exec {command}"], env={**os.environ, "SCORCH_STORE": server.url})
        churn = subprocess.Popen(["nice", "timeout", str(60 * CHURN_MINUTES), "bash", "-c", CHURN])
        process = Path(f"/proc/{recorder.pid}")
        table("The service's recorder under process churn", "minutes", "CPU so far (0.5% of a core)", "resident", "peak (100 MB)",
              "descriptors", "mappings")
        for step in range(1, 5):
            time.sleep(15 * CHURN_MINUTES)
            if recorder.poll() is not None:
                churn.terminate()
                raise SystemExit(f"the recorder ended with status {recorder.returncode}")
            minutes = CHURN_MINUTES * step / 4
            ticks = sum(map(int, (process / "stat").read_text().rsplit(")")[-1].split()[11:13]))
            share = ticks / os.sysconf("SC_CLK_TCK") / (60 * minutes)
            now, peak = (int(re.search(rf"{name}:\s*(\d+)", (process / "status").read_text())[1]) / 1024 for name in ("VmRSS", "VmHWM"))
            row(f"{minutes:g}", judged(f"{share:.2%}", step < 4 or share < 0.005), f"{now:.0f} MB", judged(f"{peak:.0f} MB", peak < 100),
                len(os.listdir(process / "fd")), len((process / "maps").read_text().splitlines()))
        churn.wait()
        recorder.terminate()
        recorder.wait()
        print(f"\nThe store got {output(f'scorch report -i {server.url} | grep -m1 samples').strip()}")
        for name in ("scorch_samples", "scorch_stacks", "scorch_frames"):
            print("- {}: {:,} rows, {:,} bytes".format(name, *server.size(name)))
