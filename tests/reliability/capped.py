"""Runs bad input under caps on memory and processor time, and lists what was not simply refused.

A module of this folder yields `(description, function)` from `attempts(folder)`. For all of them,
and not only the share that the tests take: python -m tests.reliability.capped MODULE
"""

import io
import mmap
import os
import random
import signal
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import pytest

from tests.programs import run_python

_MEGABYTES, _SECONDS = 500, 5  # For each attempt, beyond what the interpreter has taken.

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it forks, and reads /proc")


def faults_of(module, share=1.0):
    """A line for each crash, hang, huge allocation or unexpected exception."""
    threads = dict.fromkeys(["SIGHTKIT_NUM_THREADS", "OMP_NUM_THREADS"], "1")
    code = f"from tests.reliability.capped import main; main({module!r}, {share})"
    result = run_python(f"import sys; sys.path[:] = {sys.path!r}; {code}", **threads)
    assert result.returncode == 0, result.stderr
    *faults, count = result.stdout.splitlines()
    assert int(count.split()[0]) > 0
    return faults


def main(name, share=1.0):
    module, generator = import_module(f"tests.reliability.{name}"), random.Random(0)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        attempts = [one for one in module.attempts(Path(folder)) if generator.random() < share]
        # Shared with the children, so that the next one starts after the attempt that killed one.
        position = memoryview(mmap.mmap(-1, 8)).cast("q")
        while position[0] < len(attempts):
            if not (child := os.fork()):
                _work(attempts, position, module.REFUSALS)
            if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
                fault = "hang" if code == -signal.SIGPROF else f"crash ({code})"
                print(f"{attempts[position[0]][0]}: {fault}", flush=True)
                position[0] += 1
    print(len(attempts), "attempts")


def _work(attempts, position, refusals):
    import resource

    taken = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    resource.setrlimit(resource.RLIMIT_AS, (taken + (_MEGABYTES << 20),) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    report, sys.stdout = sys.stdout, io.StringIO()  # A damaged model may have become verbose.
    for description, attempt in attempts[position[0] :]:
        signal.setitimer(signal.ITIMER_PROF, _SECONDS)
        try:
            attempt()
        except refusals:
            pass
        except Exception as error:
            print(f"{description}: {error!r:.150}", file=report, flush=True)
        position[0] += 1
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
