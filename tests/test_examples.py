import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_bias_and_variance(capsys):
    runpy.run_path(str(EXAMPLES / "bias_and_variance.py"))
    curves = re.findall(r"(one pixel|all) +(\d+) +(\d+)% +(\d+)%", capsys.readouterr().out)
    (*_, biased, _), (*_, few), (*_, fitted, many) = curves[2], curves[3], curves[5]
    assert int(biased) < 60 < 90 < int(fitted)
    assert int(few) < int(many)
