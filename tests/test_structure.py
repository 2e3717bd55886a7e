import ast
import graphlib
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import evenhand
from evenhand.exports import TASKS

SOURCE = Path(evenhand.__file__).parent


def module_of(file):
    return ".".join(file.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_of(file): file for file in SOURCE.rglob("*.py")}


def imports_of(file):
    """For each imported name, the module that it is or that it comes from."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_no_import_goes_round_in_a_circle_even_lazily():
    graph = {module: set(imports_of(file)) for module, file in MODULES.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()


def test_the_job_knows_no_task():
    names = {name for file in SOURCE.rglob("job/**/*.py") for name in imports_of(file)}
    tasks = tuple(f"evenhand.{task}" for task in TASKS)
    assert names and not [name for name in names if name.startswith(tasks)]


@pytest.mark.parametrize("task", TASKS)
def test_the_task_packages_look_alike(task):
    files = {file.stem for file in SOURCE.glob(f"{task}/*.py")} - {"__init__"}
    assert files >= {"data", "module", "metrics", "predict"}
    assert files <= set(re.findall(r"\w+", import_module(f"evenhand.{task}").__doc__))


def test_erasure_needs_no_task():
    names = {name for file in SOURCE.glob("erasure/*.py") for name in imports_of(file)}
    own = {name.split(".")[1] for name in names if name.startswith("evenhand.")}
    assert own == {"erasure", "errors", "subspace"}


@pytest.mark.processes
def test_the_gpu_tests_hold_on_the_cpu_without_hydra_or_wandb():
    code = (
        "import sys, pytest; sys.exit(pytest.main() or bool({'hydra', 'wandb'} & {*sys.modules}))"
    )
    file = Path(__file__).with_name("test_gpu.py")
    command = [sys.executable, "-c", code, file, "-q", "-m", "gpu", "-p", "no:hydra_pytest"]
    environment = os.environ | {"EVENHAND_TEST_DEVICE": "cpu", "HF_HUB_OFFLINE": "1"}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0 and "skipped" not in finished.stdout, finished.stdout


@pytest.mark.processes
def test_a_graph_job_loads_no_transformers_but_the_deferred_parts_work(small_graph):
    code = """
import sys, evenhand.cli
evenhand.cli.main()
assert "transformers" not in sys.modules
from torch_geometric.datasets import KarateClub
from torchmetrics.functional import word_error_rate
assert KarateClub()[0].num_nodes == 34 and word_error_rate("a b", "a c") == 0.5
"""
    subprocess.run([sys.executable, "-c", code, *small_graph, "logger=none"], check=True)
