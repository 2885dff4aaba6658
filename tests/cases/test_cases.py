"""The command, with no options, on the eight reference cases."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

BARS = {
    "sst_florida.nc": 0.500,
    "sst_alboran.nc": 0.365,
    "chl_pacific.nc": 0.195,
    "ndvi_alaska.nc": 0.0390,
    "faces_orl.nc": 15.3,
    "cylinder.nc": 6.0e-5,
    "metabolite.csv": 0.132,
    "parking.csv": 68,
}


@pytest.mark.parametrize("name", BARS)
def test_the_fill_meets_its_bar(name, tmp_path):
    if not os.environ.get("GAPPYKL_DATA") or not os.environ.get("GAPPYKL_COMMAND"):
        pytest.skip("GAPPYKL_DATA or GAPPYKL_COMMAND is not set")
    data = Path(os.environ["GAPPYKL_DATA"]).resolve()
    files = [data / "cases" / name, tmp_path / name]
    subprocess.run([os.environ["GAPPYKL_COMMAND"], "fill", *files], check=True)
    score = json.loads(subprocess.check_output([sys.executable, data.parent / "bench/score.py", *files]))
    assert score["rmse"] <= BARS[name]
    assert score["unfilled"] == score["observations_changed"] == 0
    if name.endswith(".nc"):
        assert 0.85 <= score["coverage_90"] <= 0.95
