"""Does a fixed amount of work under 30 different functions, and prints the seconds that it took."""

import time


def level0() -> None:
    total = 0
    for number in range(20_000):
        total += number


for depth in range(1, 30):
    exec(f"def level{depth}(): level{depth - 1}()")

start = time.perf_counter()
for _ in range(1500):
    level29()  # type: ignore[name-defined]
print(time.perf_counter() - start)
