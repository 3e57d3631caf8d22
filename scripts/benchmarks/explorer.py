"""The explorer on a million samples, beside speedscope in the same browser."""

import json
import os

import scale
import workloads as w
from measure import ROOT, duration, judged, output, ratio, row, samples_in, table, timed

VIEWS = {"view=flame": "flame graph", "view=flame&inverted=yes": "inverted", "view=functions": "functions", "view=chart": "chart"}


def million_samples() -> None:
    output(f"{ROOT}/scripts/setup-js")
    profile = "clang++-1M.profile"
    if not os.path.exists(profile):
        output(f"scorch resolve -i {scale.record_millions('clang++', 1)} -o {profile}")
    writing = timed(f"scorch view -i {profile} -o million.html", 0).wall
    theirs = w.once("million.speedscope.json", f"scorch export --format speedscope -i {profile} -o million.speedscope.json")
    times = json.loads(output(f"node {ROOT}/tests/js/bench.js million.html {theirs}"))
    page_bytes, profile_bytes = os.path.getsize("million.html"), os.path.getsize(profile)

    table(f"The explorer on {samples_in(profile):,} samples of clang++", "step", "measured", "target")
    row("`scorch view` writes the page", duration(writing), "")
    row("the page opens", judged(duration(times["open"]), times["open"] < 2), "2 s")
    seconds = times["speedscope"]
    result = f"{duration(seconds)}, {ratio(seconds, times['open'], 2)}" if seconds else "did not open in 30 s"
    row(f"speedscope opens its own format ({os.path.getsize(theirs) / 1e6:.0f} MB)", result, "2x")
    for view, name in VIEWS.items():
        row(f"a new range: {name}", judged(duration(times["ranges"][view]), times["ranges"][view] < 0.1), "100 ms")
    size = f"{page_bytes / 1e6:.1f} MB, of a profile of {profile_bytes / 1e6:.1f} MB"
    row("the page's size", judged(size, page_bytes <= 1.5 * profile_bytes + 300_000), "1.5 times, and 300 KB")
