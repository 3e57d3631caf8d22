"""What it costs a Java program to be recorded, and how the result compares with Java Flight Recorder's."""

import json
import re
import zipfile
from collections import Counter
from pathlib import Path

from measure import ROOT, judged, output, report, row, run, shared_folder, table
from scripting import NATIVE, recorders, slowdowns


def slowdown() -> None:
    folder = shared_folder()
    run(f"javac -d {folder} {ROOT}/scripts/benchmarks/programs/Ledger.java")
    ours, floor = slowdowns(folder, recorders(), "java -cp . Ledger"), slowdowns(folder, recorders(), NATIVE)
    table("Slowdown of Java at 999 Hz", "sampler", "Java (within 2 points)", "sqlite3")
    for name in recorders():
        row(name, judged(f"{ours[name]:+.1%}", ours[name] <= floor[name] + 0.02), f"{floor[name]:+.1%}")


def shares(weights: Counter[str]) -> dict[str, float]:
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.most_common()}


def our_leaves(profile: str) -> dict[str, float]:
    """Flight Recorder samples only threads that are running Java code."""
    weights: Counter[str] = Counter()
    for line in output(f"scorch export -i {profile} --format folded --runtime-frames -o -").splitlines():
        stack, weight = line.rsplit(" ", 1)
        leaf = stack.rsplit(";", 1)[-1].split("(")[0]
        if re.fullmatch(r"[a-z]+(\.[\w$<>]+){2,}", leaf):
            weights[leaf] += int(weight)
    return shares(weights)


def their_leaves(tools: Path, recording: str) -> dict[str, float]:
    events = json.loads(output(f"{tools}/jfr print --json --stack-depth 1 --events jdk.ExecutionSample {recording}"))["recording"]["events"]
    methods = (frame["method"] for event in events for frame in (event["values"]["stackTrace"] or {}).get("frames", [])[:1])
    return shares(Counter(f"{method['type']['name'].replace('/', '.')}.{method['name']}" for method in methods))


def javac() -> None:
    """Each JDK compiles its own compiler, under both profilers at once."""
    table("javac compiling itself", "JDK", "whole stacks (97%)", "named frames (99%)", "of JFR's ten hottest, in our twenty", "weight in common")
    for name in "jdk11", "jdk17", "jdk21", "jdk25":
        output(f"{ROOT}/scripts/setup-runtimes {name}")
        home = Path(output(f"{ROOT}/scripts/setup-runtimes --where").strip()) / name / "lib/jvm"
        if not home.exists():
            row(name, "not installed", "", "", "")
            continue
        with zipfile.ZipFile(home / "lib/src.zip") as sources:
            files = [sources.extract(file, name) for file in sources.namelist() if file.startswith("jdk.compiler/") and file.endswith(".java")]
        Path("sources").write_text("\n".join(files))
        Path("samples.jfc").write_text('<configuration version="2.0"><event name="jdk.ExecutionSample"><setting name="enabled">true</setting>'
                                       '<setting name="period">1 ms</setting></event></configuration>')
        run(f"scorch record -o {name}.profile -- {home}/bin/javac -J-XX:StartFlightRecording=filename={name}.jfr,settings=samples.jfc "
            f"-nowarn -d classes --patch-module jdk.compiler={name}/jdk.compiler @sources")
        quality = report(f"{name}.profile")["quality"]
        ours, theirs = our_leaves(f"{name}.profile"), their_leaves(home / "bin", f"{name}.jfr")
        row(name, judged(f"{quality['complete_stacks']:.1%}", quality["complete_stacks"] >= 0.97),
            judged(f"{quality['named_frames']:.2%}", quality["named_frames"] >= 0.99), len(set(list(theirs)[:10]) & set(list(ours)[:20])),
            f"{sum(min(share, ours.get(method, 0)) for method, share in theirs.items()):.0%}")
