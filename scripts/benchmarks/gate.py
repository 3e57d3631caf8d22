"""How often the regression gate is right about a short program."""

import subprocess
from pathlib import Path

from measure import judged, row, run, table, timed

PAIRS = 10
SECONDS = 0.7
SLOWDOWN = 1.15


def fails(before: str, after: str) -> bool:
    status = subprocess.run(["scorch", "diff", before, after, "--fail-above", "10"], capture_output=True).returncode
    if status not in (0, 3):
        raise RuntimeError(f"scorch diff {before} {after} exited with {status}")
    return status == 3


def verdicts() -> None:
    table("`diff --fail-above 10` on a program of 0.7 s", "15% slower, caught (9 of 10)", "unchanged, failed (none)")
    run(f"gcc -O1 -o steps {Path(__file__).resolve().parent}/programs/steps.c")
    trial_steps = 100_000
    steps = round(trial_steps * SECONDS / timed(f"./steps {trial_steps}").cpu)
    caught = false_alarms = 0
    for _ in range(PAIRS):
        for name, work in (("base", steps), ("same", steps), ("slower", round(steps * SLOWDOWN))):
            run(f"scorch record -q -o {name}.data -- ./steps {work}")
        caught += fails("base.data", "slower.data")
        false_alarms += fails("base.data", "same.data")
    row(judged(f"{caught} of {PAIRS}", caught >= 0.9 * PAIRS), judged(f"{false_alarms} of {PAIRS}", false_alarms == 0))
