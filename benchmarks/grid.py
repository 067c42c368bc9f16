"""Many sizes of one job, each timed briefly, and the worst gaps to the fastest rival."""

import os
import statistics
import time

_SECONDS = 0.15
_SHOWN = int(os.environ.get("SIGHTKIT_GRID_ROWS", "8"))
GRIDS = {}  # For each title: (size, our seconds, the rival's name, its seconds).


def median_seconds(function):
    times = []
    while len(times) < 200 and (sum(times) < _SECONDS or (len(times) < 3 and sum(times) < 1)):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def compare(title, size, ours, rivals):
    seconds = {name: median_seconds(function) for name, function in rivals.items()}
    time.sleep(0.15)  # Their threads may still be spinning.
    best = min(seconds, key=seconds.get)
    GRIDS.setdefault(title, []).append((size, median_seconds(ours), best, seconds[best]))


def report(write):
    for title, rows in GRIDS.items():
        behind = max(ours - theirs for _, ours, _, theirs in rows)
        ratio = statistics.median(theirs / ours for _, ours, _, theirs in rows)
        write(f"\n{title}: {len(rows)} sizes, median ratio {ratio:.1f}×.")
        write(f"At most {max(behind, 0) * 1000:.3f} ms behind. The closest above 0.2 ms:")
        closest = sorted((row for row in rows if row[1] > 2e-4), key=lambda row: row[3] / row[1])
        for size, ours, name, theirs in closest[:_SHOWN]:
            write(f"  {size}: {ours * 1000:.3g} ms, {name} {theirs * 1000:.3g} ms")
