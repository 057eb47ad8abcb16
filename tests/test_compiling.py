"""What set-up compiles, and how processes share the compiling."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from filelock import FileLock
from PIL import Image

import dprobws
from dprobws.io.export.formats import FORMATS
from dprobws.runtime import compiling, signatures
from dprobws_app import warm_up
from dprobws_app.bundled import SAMPLE_IMAGES
from dprobws_app.cli.main import main

ROOT = Path(__file__).parents[1]


def usual_jobs():
    """On other pictures, types and sizes than those of the set-up."""
    for name, step, dtype in ("astronaut", 2, np.uint8), ("nuclei", 1, np.uint16):
        pixels = dprobws.read_image(SAMPLE_IMAGES / f"{name}.png").pixels[::step, ::step]
        seeds = dprobws.read_labels(SAMPLE_IMAGES / f"{name}-seeds.png")[::step, ::step]
        session = dprobws.Session(pixels.astype(dtype), seeds)
        for method in "dprobws", "power-watershed", "forest":
            session.preview(method, region=np.s_[30:150, 40:170])
            dprobws.segment(pixels.astype(dtype), seeds, method)
        session.preview()
        session.result(directed=False)
        for format in FORMATS.values():
            path = f"{name}-{format.name}{format.suffixes[0]}"
            dprobws.export(path, session.result(), session.picture, format=format.name)
        session.accept(1 if name == "astronaut" else 2)
        session.reopen(session.accepted[0])
        session.paint([(100, 100)], label=3, radius=2)
        session.result()
        session.save(f"{name}.dprobws")
    Image.fromarray(pixels[::-1]).save("next.png")

    noise = np.random.default_rng(1).integers(0, 40, (24, 48, 48), np.uint16)
    noise[8:16, 10:20, 10:20] += 100
    noise[8:16, 30:40, 30:40] += 100
    dots = np.zeros(noise.shape, np.uint8)
    dots[12, 2], dots[12, 15, 15], dots[12, 35, 35] = 1, 2, 3
    tifffile.imwrite("stack.tif", noise)
    tifffile.imwrite("dots.tif", dots)
    for line in [
        "segment next.png --like nuclei.dprobws -o found.csv",
        "segment stack.tif dots.tif -o volumes.csv --method all --spacing 2,1,1",
        "compare astronaut.dprobws -o figure.png",
    ]:
        assert main(line.split()) == 0


def survey():
    """Run in a new process, which has used no kernel yet."""
    first = warm_up.first_kernels()
    for job in warm_up.JOBS:
        job()
    set_up = warm_up.compiled()
    usual_jobs()
    found = {"first": first, "later": sorted(warm_up.compiled().keys() - set_up.keys())}
    Path("survey.json").write_text(json.dumps(found))


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-c", "from tests.test_compiling import survey; survey()"]
    subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": path}, check=True)
    return json.loads((folder / "survey.json").read_text())


def test_after_set_up_no_usual_job_compiles(surveyed):
    assert surveyed["later"] == [], "add a job to dprobws_app/warm_up.py, or pass the usual types"


def test_the_largest_first_kernels_are_listed(surveyed):
    listed = json.loads(compiling.FIRST_KERNELS.read_text())
    for method, used in surveyed["first"].items():
        missing = [entry[0] for entry in used[:5] if entry not in listed[method]]
        assert not missing, "run: python -m dprobws_app.warm_up --list"


def test_a_signature_survives_as_plain_values():
    from dprobws.runtime.kernels import KERNELS

    dprobws.segment(np.random.default_rng(0).random((40, 40)), np.diag([1, *[0] * 38, 2]))
    dprobws.segment(np.eye(3), np.diag([1, 0, 2]), "forest")  # Its kernels take records.
    used = [signature for kernel in KERNELS for signature in kernel.signatures]
    assert len(used) > 10
    for signature in used:
        assert tuple(map(signatures.decode, signatures.encode(signature))) == signature


KERNELS = """
from dprobws.runtime.kernels import kernel

@kernel
def double(x):
    return 2 * x

@kernel
def treble(x):
    return 3 * x
"""
# Its list has both kernels. Each line that it prints tells that it has reached a point.
CALLER = """
import few
from dprobws.runtime import compiling

compiling._listed = lambda: {"all": [["few:double", ["int64"]], ["few:treble", ["int64"]]]}
compile_unlocked = compiling._compile_unlocked

def reporting(groups):
    compile_unlocked(groups)
    print(len(few.double.signatures), len(few.treble.signatures), flush=True)

compiling._compile_unlocked = reporting
print(few.double.stats.cache_path, flush=True)
input()
print(few.double(4), len(few.double.stats.cache_hits))
"""


def test_a_process_takes_other_work_while_its_kernel_is_locked_and_then_loads_it(tmp_path):
    (tmp_path / "few.py").write_text(KERNELS)
    variables = {"NUMBA_CACHE_DIR": str(tmp_path), "DPROBWS_THREADS": "1"}
    options = {"cwd": tmp_path, "env": os.environ | variables, "text": True}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CALLER], **options, **pipes) as caller:
        with FileLock(Path(caller.stdout.readline().strip(), "double.lock")):
            print(file=caller.stdin, flush=True)
            assert caller.stdout.readline().split() == ["0", "1"]
            past_the_lock = "import few; del few.double.compile; few.double(1)"
            subprocess.run([sys.executable, "-c", past_the_lock], **options, check=True)
        assert caller.stdout.readline().split() == ["8", "1"]
