"""Nothing must be compiled on any machine that the docs name."""

import os
import subprocess
import sys

import pytest

from benchmarks.harness import ROOT

MACHINES = ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "x86_64-pc-windows-msvc"]
MACHINES += ["aarch64-apple-darwin", "x86_64-apple-darwin"]
PYTHONS = ["3.10", *(pytest.param(one, marks=pytest.mark.slow) for one in ("3.11", "3.12", "3.13")), "3.14"]


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("machine", MACHINES)
def test_the_requirements_resolve_to_wheels_alone(machine, python):
    if (machine, python) == ("x86_64-apple-darwin", "3.14"):
        pytest.skip("the docs leave it out, since onnxruntime has no wheel for it")
    options = ["--only-binary=:all:", "--python-platform", machine, "--python-version", python, "--quiet"]
    command = [sys.executable, "-m", "uv", "pip", "compile", *options, "--python", sys.executable, "requirements.txt"]
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0" if machine.startswith("aarch64") else "13.0"}
    resolved = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert resolved.returncode == 0, resolved.stderr
