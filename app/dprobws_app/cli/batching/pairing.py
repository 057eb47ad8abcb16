"""Listing a batch's images or projects, and finding by name the files that go with each."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dprobws.datasets.work import name_key, output_names
from dprobws.errors import InputError
from dprobws.io.images.reading import UNSUPPORTED_SUFFIXES, list_images, read_layout
from dprobws.io.project import SUFFIX
from dprobws.io.provenance import is_export
from dprobws.session.folder import Folder
from dprobws.session.image_lookup import is_named_after
from dprobws.session.loading import InputFiles, is_project
from dprobws.session.old_store import take_over_folder

# What may follow the image's name in the name of a companion file.
_ENDINGS = {
    "seeds": "seeds?|scribbles?|strokes?|markers?|labels?|anno",
    "truth": "truth|gt|masks?|labels?",
    "boundary map": "boundary|boundaries|edges|probabilities",
}
_DOCUMENT_SUFFIXES = (".pdf", ".eps", ".svg")


class Pairing(NamedTuple):
    """One image or project. `name` is for its outputs; with a `problem` it cannot be run."""

    name: str
    files: InputFiles
    problem: str | None = None


@dataclass
class Listing:
    """What a batch's arguments stand for.

    Attributes
    ----------
    input_folders
        The folders of images and companions, which must not take the outputs.
    without_project
        How many images in folders of projects have none.
    notes
        A line for each image file that is left out because it cannot be read.
    """

    input_folders: list[Path]
    pairings: list[Pairing] = field(default_factory=list)
    without_project: int = 0
    notes: list[str] = field(default_factory=list)


class _Companions:
    """A folder's seeds, truth masks or boundary maps, by the image that each goes with."""

    def __init__(self, folder: Path, role: str, images_folder: Path | None) -> None:
        self._folder, self._role = folder, role
        self._by_image: dict[str, list[Path]] = defaultdict(list)
        self.among_images: set[str] = set()
        """The names of those that lie in the images' folder, and so are not images."""
        paths = list_images(folder)
        shares_folder = images_folder is not None and folder.samefile(images_folder)
        for path in paths:
            if not shares_folder:
                self._by_image[_stem(path)].append(path)
            if ended := re.fullmatch(f"(.+?)(?:\\.ome)?[-_. ](?:{_ENDINGS[role]})", _stem(path)):
                self._by_image[ended[1]].append(path)
                if shares_folder:
                    self.among_images.add(path.name)

    def candidates(self, image: Path) -> list[Path]:
        return self._by_image[name_key(image.name)] or self._by_image[_stem(image)]

    def of(self, image: Path) -> Path | None:
        found = self.candidates(image)
        preferences: list[Callable[[Path], bool]] = [
            lambda path: path.name == image.name,
            lambda path: path.stem == image.stem,
            # A result saved as "a-labels.png" is named like seeds, or like truth.
            lambda path: not (re.search("(label|mask)s?$", _stem(path)) and is_export(path)),
            lambda path: name_key(path.name).startswith(name_key(image.stem)),
        ]
        for is_preferred in preferences:
            found = list(filter(is_preferred, found)) or found
        if len(found) > 1:
            raise InputError(
                f"{image}: its {self._role} could be {found[0].name} or {found[1].name}"
            )
        if not found and self._role != "truth":
            raise InputError(f"{image}: no {self._role} with this name in {self._folder}")
        return found[0] if found else None


def pair_files(
    sources: Sequence[Path],
    truth: Path | None,
    boundary_maps: Path | None,
    takes_seeds: bool = True,
) -> Listing:
    """`sources` is a folder of images and a folder of seeds, or else projects and their folders.

    Unless the batch `takes_seeds`, it is images and their folders.
    """
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: there is no such file or folder")
    images_folder, seeds_folder = None, None
    if not takes_seeds:
        images_folder = next(filter(Path.is_dir, sources), None)
    elif _are_images_and_seeds(sources):
        images_folder, seeds_folder = sources
    folders = {"seeds": seeds_folder, "boundary map": boundary_maps, "truth": truth}
    companions = [
        _Companions(folder, role, images_folder) if folder else None
        for role, folder in folders.items()
    ]
    listing = Listing([folder for folder in (images_folder, *folders.values()) if folder])
    namesakes: dict[Path, Path] = {}  # For each image or project, the file that names its outputs.
    taken = {name for one in companions if one for name in one.among_images}
    if not takes_seeds:
        for source in sources:
            namesakes |= {path: path for path in _images(source, listing) if path.name not in taken}
    elif images_folder and companions[0]:
        images = [path for path in list_images(images_folder) if path.name not in taken]
        images = _without_exports(images, companions[0].candidates)
        namesakes = {path: path for path in images + _unreadable(images_folder, images, listing)}
        if not namesakes:
            raise InputError(f"{images_folder}: there are no images")
    else:
        for source in sources:
            namesakes |= _projects(source, listing)

    for path, name in zip(namesakes, output_names([*namesakes.values()]), strict=True):
        try:
            if name_key(path.name).endswith(UNSUPPORTED_SUFFIXES):
                read_layout(path)  # Raises the reader's refusal, which names the format.
            files = InputFiles(
                path, *(one.of(namesakes[path]) if one else None for one in companions)
            )
            listing.pairings.append(Pairing(name, files))
        except InputError as error:
            listing.pairings.append(Pairing(name, InputFiles(path), str(error)))
    if truth and not any(one.files.truth or one.problem for one in listing.pairings):
        raise InputError(f"{truth}: no mask in it has the name of an image")
    return listing


def _are_images_and_seeds(sources: Sequence[Path]) -> bool:
    """Two folders are, unless they are two different ones that both hold projects."""
    if len(sources) != 2 or not all(map(Path.is_dir, sources)):
        return False
    if sources[0].samefile(sources[1]):
        return bool(list_images(sources[0]))
    has_projects = [bool(list_images(folder, (SUFFIX,))) for folder in sources]
    return not all(has_projects) and bool(list_images(sources[1]) or not any(has_projects))


def _images(source: Path, listing: Listing) -> list[Path]:
    """The images that one argument stands for."""
    if not source.is_dir() or source.suffix.lower() == ".zarr":
        return [source]
    take_over_folder(source)
    listing.input_folders.append(source)
    images = Folder(source).images
    if not (found := images + _unreadable(source, images, listing)):
        raise InputError(f"{source}: there are no images")
    return found


def _without_exports(images: list[Path], has_work: Callable[[Path], object]) -> list[Path]:
    """An export is an image only if it has work of its own, not that of an image of its name."""
    exports = set(filter(is_export, images))
    stems = {_stem(path) for path in images if path not in exports}
    return [p for p in images if p not in exports or (_stem(p) not in stems and has_work(p))]


def _unreadable(folder: Path, images: list[Path], listing: Listing) -> list[Path]:
    """Images in formats that are not read. Documents, and converted originals, only get a note."""
    stems, found = set(map(_stem, images)), []
    for path in _unsupported(folder):
        if _stem(path) in stems or path.suffix.lower() in _DOCUMENT_SUFFIXES:
            listing.notes.append(_note_on(path))
        else:
            found.append(path)
    return found


def _unsupported(folder: Path) -> list[Path]:
    """Our own figures are left out."""
    return [path for path in list_images(folder, UNSUPPORTED_SUFFIXES) if not is_export(path)]


def _note_on(unreadable: Path) -> str:
    return f"{unreadable}: left out, because {unreadable.suffix} files are not supported"


def _projects(source: Path, listing: Listing) -> dict[Path, Path]:
    """The projects that one argument stands for, each with the file that names its outputs.

    That is the project itself, unless its image has been renamed. Images without a project are
    added to `listing`.
    """
    if not source.is_dir():
        if not is_project(source):
            raise InputError(
                f"{source}: give a folder of images and a folder of seeds, or projects"
            )
        return {source: source}
    take_over_folder(source)
    in_folder, folder = list_images(source, (SUFFIX,)), Folder(source)
    stems = {name_key(path.stem) for path in in_folder}
    matched: dict[Path, Path] = {}
    superseded: set[Path] = set()
    for image in folder.images:
        found = folder.projects(image)
        superseded |= {info.path for info in folder.all_matches(image)} - set(found)
        matched |= {path: path if is_named_after(path, image) else image for path in found}
        # A project of its name that does not fit is reported by its job.
        listing.without_project += not found and name_key(image.stem) not in stems
    in_folder = [path for path in in_folder if path not in superseded]
    listing.notes += (
        f"{path}: left out, because its image has a newer project" for path in sorted(superseded)
    )
    # A project whose stem now belongs to another project's image keeps its suffix in its name.
    taken = {name_key(name.stem) for name in matched.values()}
    projects = {
        p: p.with_stem(p.name) if name_key(p.stem) in taken else p for p in in_folder
    } | matched
    if not projects:
        raise InputError(
            f"{source}: there are no {SUFFIX} projects in it, and no folder of seeds was given"
        )
    listing.notes += map(_note_on, _unsupported(source))
    return projects


def _stem(path: Path) -> str:
    """The key of a name without its suffix, of which ".ome" and ".nii" are part."""
    return re.sub(r"\.(ome|nii)$", "", name_key(path.stem))
