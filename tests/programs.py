"""Programs in a fresh interpreter."""

import os
import signal
import subprocess
import sys
import textwrap
import time


def run_python(code, **environment):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    env = os.environ | environment
    return subprocess.run(
        command, capture_output=True, text=True, env=env, timeout=120, check=False
    )


def is_stopped_by_ctrl_c(setup, endless_call):
    """`endless_call` must run for minutes if nothing stops it."""
    code = f"""import signal, numpy as np, sightkit
signal.signal(signal.SIGINT, signal.default_int_handler)
{textwrap.dedent(setup)}
try:
    print(flush=True)
    {endless_call}
except KeyboardInterrupt:
    print("stopped")
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as child:
        try:
            child.stdout.readline()
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            return child.communicate(timeout=15)[0].strip() == "stopped"
        finally:
            child.kill()
