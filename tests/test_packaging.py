"""What a wheel holds, and what importing it loads."""

import subprocess
import sys
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import dprobws

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def test_every_module_and_resource_is_packaged():
    for top in "app", "core", "resources", "sample_images":
        for path in (ROOT / top).rglob("*.*"):
            package = ".".join(["dprobws", *path.parent.relative_to(ROOT).parts])
            if "__pycache__" not in path.parts and not path.name.startswith("."):
                patterns = ["*.py", *SETUP["package-data"].get(package, [])]
                assert package in SETUP["packages"]
                assert any(fnmatch(path.name, pattern) for pattern in patterns), path


def test_the_public_names_load_without_qt():
    assert {"segment", "solve", "Graph", "Session", "densify"} <= set(dprobws.__all__)
    code = "import sys; from dprobws import *; sys.exit('PyQt6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
