"""Calls, allocation, JSON and regular expressions: shallow stacks in an interpreter."""

import json
import re


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


for _ in range(16):
    fibonacci(29)
    text = json.dumps([{"number": i, "name": str(i)} for i in range(100_000)])
    json.loads(text)
    re.findall(r"\d+", text)
