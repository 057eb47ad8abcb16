import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import dprobws
from dprobws.costs.settings import CostSettings
from dprobws.result import METHODS
from dprobws_app.cli.main import COMMANDS


def assert_holds(path, result):
    with np.load(path) as arrays:
        np.testing.assert_array_equal(arrays["labels"], result.labels)
        np.testing.assert_array_equal(arrays["probabilities"], result.probabilities)


def test_each_method_equals_the_library(disc, run):
    assert run("segment image.png seeds.png -o out.npz --method all") == ("", "")
    for method in METHODS:
        assert_holds(f"out-{method}.npz", dprobws.segment(*disc, method))


FLAGS = {
    "preset": ("--costs bright-objects", "bright-objects"),
    "direction": ("--direction 0", 0.0),
    "smoothing": ("--smoothing 1.5", 1.5),
    "neighbours": ("--neighbours 8", 8),
    "levels": ("--levels 4", 4),
    "channels": ("--channels 0", (0,)),
    "boundary_map": ("--boundary-map truth.png", None),
    "link_similar": ("--link-similar", True),
}
# These go with ``--costs sam``, which needs the network.
NETWORK_SETTINGS = {"sam_model", "may_download"}
SETTINGS = [field.name for field in fields(CostSettings) if field.name not in NETWORK_SETTINGS]


@pytest.mark.parametrize("name", SETTINGS)
def test_every_cost_setting_has_a_flag(disc, run, name):
    flag, value = FLAGS[name]
    costs = CostSettings(
        **{name: dprobws.read_image("truth.png").pixels if value is None else value}
    )
    image = np.dstack([disc[0], disc[0][::-1, ::-1], 255 - disc[0]])
    Image.fromarray(image).save("colour.png")
    run(f"segment colour.png {flag} seeds.png -o out.npz --mu 0.5")
    assert_holds("out.npz", dprobws.segment(image, disc[1], costs=costs, mu=0.5))


def test_a_project_is_reproduced_and_flags_change_only_what_they_name(disc, run):
    session = dprobws.Session(*disc, costs=CostSettings("gradient", smoothing=1), mu=0.3)
    session.set_background(2)
    session.save("work.dprobws")
    run("segment work.dprobws -o out.npz")
    assert_holds("out.npz", session.result())
    run("segment work.dprobws -o out.npz --levels 5")
    costs = CostSettings("gradient", smoothing=1, levels=5)
    assert_holds("out.npz", dprobws.segment(*disc, costs=costs, mu=0.3))
    for flag, ids in ("", [0, 7]), ("--background 0", [2, 7]), ("--only 2", [0, 2]):
        run(f"segment work.dprobws -o out.png {flag}")
        assert np.unique(dprobws.read_labels("out.png")).tolist() == ids


@pytest.mark.parametrize(
    ("flags", "is_kept"),
    [
        ("", True),
        ("--mu 1 --costs auto --spacing 0.5 --unit um", True),
        ("--mu 2", False),
        ("--smoothing 1", False),
        ("--spacing 1,2", False),
    ],
)
def test_saved_labels_stand_unless_a_flag_changes_their_inputs(disc, run, flags, is_kept):
    session = dprobws.Session(*disc)
    session.result().labels.flags.writeable = True
    session.result().labels[25:, :5] = 7  # As other costs might have labelled it.
    session.save("work.dprobws")
    for line in "segment work.dprobws -o work.png", "batch work.dprobws -o out":
        assert ("saved labels" in run(f"{line} {flags}").err) == is_kept
    for output in "work.png", "out/work.png":
        assert dprobws.read_labels(output)[28, 2] == (7 if is_kept else 2)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P", "I;16"])
def test_other_encodings_of_the_picture_give_the_same_labels(disc, run, mode):
    Image.fromarray(disc[0]).convert(mode).save("other.png")
    run("segment other.png seeds.png -o out.npz")
    with np.load("out.npz") as arrays:
        np.testing.assert_array_equal(arrays["labels"], dprobws.segment(*disc).labels)


@pytest.fixture
def stack(disc):
    volume = np.stack([np.roll(disc[0], z, axis=1) for z in range(5)])
    seeds = np.zeros_like(volume)
    seeds[2] = disc[1]
    metadata = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite("stack.tif", volume, imagej=True, resolution=(2, 2), metadata=metadata)
    tifffile.imwrite("seeds.tif", seeds)
    return volume, seeds


def test_a_stack_of_seeds_makes_a_calibrated_volume_job(stack, run):
    run("segment stack.tif seeds.tif -o out.tif --method forest")
    out = dprobws.read_image("out.tif")
    assert (out.spacing, out.unit) == ((2, 0.5, 0.5), "um")
    expected = dprobws.segment(*stack, "forest", spacing=out.spacing).labels
    np.testing.assert_array_equal(out.pixels, expected)
    run("segment stack.tif seeds.tif -o out.csv --method forest --spacing 3,1,1 --unit nm")
    assert "volume_nm3" in Path("out.csv").read_text()


@pytest.mark.parametrize("flags", ["", "--axes ZYX"])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_time_is_never_a_length(stack, run, kind, flags):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 1}
    metadata = {"axes": "TYX"} | (sizes if kind == "ome" else {"unit": "um"})
    tifffile.imwrite("film.tif", stack[0], resolution=(2, 2), metadata=metadata, **{kind: True})
    assert dprobws.read_image("film.tif").spacing == (0.5, 0.5)
    for output in "out.csv", "out.tif":
        run(f"segment film.tif seeds.tif -o {output} --method forest {flags}")
    assert "_um" not in Path("out.csv").read_text()
    assert dprobws.read_image("out.tif").spacing is None
    assert "time" in run("segment film.tif seeds.tif -o out.csv --spacing 2 --unit um", 1).err


def test_a_plane_must_be_picked(stack, run):
    assert "--plane z=0" in run("segment stack.tif seeds.png -o out.npz", 1).err
    for seeds in "seeds.png", "seeds.tif":
        run(f"segment stack.tif {seeds} -o out.npz --plane 2")
        assert_holds("out.npz", dprobws.segment(stack[0][2], stack[1][2]))


def test_the_seeds_settle_axes_that_the_file_does_not_name(disc, run):
    image = np.dstack([np.roll(disc[0], shift) for shift in range(20)])
    np.save("last.npy", image)
    np.save("first.npy", np.moveaxis(image, -1, 0))
    assert "--axes" in run("segment first.npy seeds.png -o out.npz", 1).err
    for source in "last.npy", "first.npy --axes CYX":
        run(f"segment {source} seeds.png -o out.npz")
        assert_holds("out.npz", dprobws.segment(image, disc[1]))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("segment absent.png seeds.png -o out.png", ["absent.png", "No such file"]),
        ("segment image.png -o out.png", ["image.png", "seeds"]),
        ("segment image.png small.png -o out.png", ["small.png", "5x4", "40x32"]),
        ("segment image.png blank.png -o out.png", ["blank.png", "no seeds"]),
        ("segment seeds.png image.png -o out.png", ["image.png", "picture"]),
        ("segment image.png seeds.png -o ./seeds.png", ["seeds.png", "inputs"]),
        ("segment image.png seeds.png -o out.json", ["out.json", "--format"]),
        ("segment image.png seeds.png -o no/out.png", ["out.png", "folder"]),
        ("segment image.png seeds.png -o out.png --channels 3", ["image.png", "channel"]),
        ("segment image.png seeds.png -o out.png --background -5", ["seeds.png", "-5"]),
        ("segment image.png seeds.png -o out.png --costs best", ["best", "auto"]),
        ("segment image.png seeds.png -o out.png --boundary-map small.png", ["small.png", "5x4"]),
        ("segment bad.dprobws -o out.png", ["bad.dprobws"]),
        ("compare image.png seeds.png -o truth.png --truth truth.png", ["truth.png", "inputs"]),
        ("compare image.png seeds.png -o out.png --truth small.png", ["small.png", "5x4"]),
        ("segmnet image.png seeds.png -o out.png", ["segmnet", "segment"]),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(disc, run, line, words):
    Image.new("L", (5, 4), 1).save("small.png")
    Image.new("L", (40, 32)).save("blank.png")
    Path("bad.dprobws").write_text("not a project")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    (message,) = run(line, 1).err.splitlines()
    assert all(word in message for word in words), message
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("flag", ["--mu -1", "--mu nan", "--method best", "--plane z", "--what"])
def test_a_bad_flag_is_one_line(run, flag):
    (message,) = run(f"segment a.png b.png -o c.png {flag}", 2).err.splitlines()
    assert flag.split()[0] in message


def test_compare_draws_a_figure_and_prints_scores(disc, run):
    printed = run("compare image.png seeds.png -o figure.png --truth truth.png").out
    assert all(word in printed for word in ("IoU", "DProbWS", "Power Watershed", "in-forest"))
    assert dprobws.read_image("figure.png").spatial_shape[1] > 400


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_and_version(run, command):
    assert f"usage: dprobws {command}" in run(f"{command} --help").out
    assert run(f"{command} --version").out == f"dprobws {dprobws.__version__}\n"


def test_the_app_is_opened_on_the_given_file(disc, run, monkeypatch):
    opened = []
    monkeypatch.setattr("dprobws_app.gui.launch.launch", lambda path: opened.append(path) or 0)
    run("image.png")
    run("")
    assert opened == [Path("image.png"), None]


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [("--help", "numpy"), ("segment image.png seeds.png -o out.png", "PyQt6 skimage tifffile")],
)
def test_a_process_needs_no_display_and_imports_only_what_it_uses(disc, line, unwanted):
    environment = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")}
    command = [sys.executable, "-X", "importtime", "-m", "dprobws", *line.split()]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in ended.stderr.splitlines()}
    assert "argparse" in imported and not imported & set(unwanted.split())


def test_an_accepted_object_cannot_be_made_the_background(disc, run):
    session = dprobws.Session(*disc)
    session.accept(7)
    session.save("work.dprobws")
    assert "is an object" in run("segment work.dprobws -o out.png --background 7", 1).err
