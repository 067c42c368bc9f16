"""`python -m benchmarks [pytest options]` times sightkit beside NumPy and its peers.

`--write` also puts the measured rows in docs/performance.md.

This module only sets the peers' libraries to sightkit's instruction set, and then runs pytest.
"""

import os
import subprocess
import sys
from pathlib import Path

from sightkit import _native

_AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_SIMD_LEVEL": "AVX2",
    "FAISS_OPT_LEVEL": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
_SETTINGS = {"avx512": {"OPENBLAS_CORETYPE": "SkylakeX"}, "avx2": _AVX2, "avx2vnni": _AVX2}

environment = os.environ | _SETTINGS.get(_native.level, {})
environment.pop("OPENBLAS_L2_SIZE", None)
options = ["-q", "-W", "ignore", "-p", "no:hypothesispytest"]
command = [sys.executable, "-m", "pytest", str(Path(__file__).parent), *options, *sys.argv[1:]]
sys.exit(subprocess.call(command, env=environment))
