import statistics
import sys
import time
from contextlib import ExitStack, contextmanager

import threadpoolctl

_MOST_RUNS = 200
_SETTLING = 0.12  # Seconds for which the last contender's threads may still spin.


def median_seconds(function, budget):
    """The time of a call, and its result. It is repeated for `budget` seconds.

    The first call warms up, unless it alone takes three times that long.
    """
    time.sleep(_SETTLING)
    times = []
    while len(times) < _MOST_RUNS and sum(times) < budget * (1 if len(times) > 1 else 3):
        result = None  # So that two results never take memory at once.
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:] or times), result


@contextmanager
def held_to(threads):
    """OpenCV, which finds our keypoints, has threads that threadpoolctl does not see."""
    with threadpoolctl.threadpool_limits(threads), ExitStack() as stack:
        if cv2 := sys.modules.get("cv2"):
            stack.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(threads)
        yield


def as_text(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"
