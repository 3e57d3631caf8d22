# Thousands of processes that each live about a millisecond.
for _ in $(seq 1500); do
  sort "$0" >/dev/null
  ls / >/dev/null
done
