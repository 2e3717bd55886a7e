import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from evenhand.result import Result

ROOT = Path(__file__).parents[1]


@pytest.mark.processes
def test_the_wheel_runs_outside_the_checkout(tmp_path, small_vectors):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(Path("dist").iterdir())) as wheel:
        wheel.extractall("site")
    code = "import evenhand.cli, evenhand.usage; print(evenhand.usage.CONF); evenhand.cli.main()"
    job = [sys.executable, "-c", code, "-m", "model=hard_debias", *small_vectors, "logger=none"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.run(job, env=environment, check=True, capture_output=True, text=True).stdout
    assert output.startswith(str(tmp_path / "site/evenhand/conf"))
    assert Result.read(next(Path("multirun").glob("*/hard_debias-*"))).status == "finished"
    assert Path("site/evenhand/words/lexicons/gender.yaml").exists()
