"""Has make build the engine, and puts the library and the program in the wheel."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class EngineHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        jobs = len(os.sched_getaffinity(0))
        subprocess.run(["make", "-s", f"-j{jobs}", "python-files"], cwd=self.root, check=True)
        stage = Path(self.root, os.environ.get("BUILD", "build"), "python")

        if version == "editable":  # The package is then imported from the checkout.
            library = Path(self.root, "python/gpuea/libgpuea.so")
            library.unlink(missing_ok=True)  # A running process may have it mapped.
            shutil.copy(stage / "package/libgpuea.so", library)
        else:
            build_data["force_include"][str(stage / "package")] = "gpuea"
        build_data["shared_scripts"][str(stage / "scripts/gpuea")] = "gpuea"
        build_data["shared_data"][str(stage / "data/lib")] = "lib"

        # The package calls the library by ctypes, so any Python 3 can use the wheel.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False
