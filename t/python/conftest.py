"""Fixtures for all the Python tests: `root`, `command`, `python`, `card` and `device`."""

import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("GPUEA") or ROOT / "build" / "gpuea"


def output_of(*words, **settings):
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, check=False, **settings
    )
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@functools.cache
def why_no_card():
    return output_of(PROGRAM, "-e", "io.write(select(2, ea.device('cuda')) or '')")


@pytest.fixture(scope="session")
def root():
    """The repository's folder."""
    return ROOT


@pytest.fixture(scope="session")
def command():
    """command("run", "biohel", "--json") returns what the program prints. It must succeed."""
    return functools.partial(output_of, PROGRAM)


@pytest.fixture(scope="session")
def python():
    """python(source, *arguments) returns what a new interpreter prints. It must succeed."""

    def run(source, *arguments, timeout=300, **settings):
        script = textwrap.dedent(source)
        return output_of(sys.executable, "-c", script, *arguments, timeout=timeout, **settings)

    return run


@pytest.fixture
def card():
    """The name of a card. Without one the test is skipped, or fails if GPUEA_REQUIRE_CUDA is set."""
    if why_no_card():
        (pytest.fail if os.environ.get("GPUEA_REQUIRE_CUDA") else pytest.skip)(why_no_card())
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Runs the test on the CPU and on a card."""
    return "cpu" if request.param == "cpu" else request.getfixturevalue("card")


@pytest.fixture
def without_ptx_in_an_emulator(monkeypatch):
    """It cannot run PTX, so there a card calls the same function as compiled for the CPU."""

    def call(entry, phase, *_):
        kind = "int (*)(const void *, const void *, double *, int, uint32_t, uint32_t)"
        return f"failed = (({kind}){entry.address})(genes, arrays, results, {phase}, lane, team);"

    if os.environ.get("CUDA_ON_CPU"):
        monkeypatch.setattr("gpuea._compiled_ptx._call", call)
