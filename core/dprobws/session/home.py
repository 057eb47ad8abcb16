"""An image's home: the one project, beside it, that holds its work."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.project import open_project
from dprobws.session import old_store
from dprobws.session.folder import Folder, ProjectInfo
from dprobws.session.image_lookup import is_named_after, read_picture
from dprobws.session.image_record import REFERENCE, ImageRecord, Source, file_status, read_source
from dprobws.session.session import Session
from dprobws.session.snapshot import Snapshot
from dprobws.session.state import State
from dprobws.tiles import LabelTiles

_NO_FILE = ""
"""The revision to expect where there should be no project yet."""


class ReadOnlyFolderError(InputError):
    """The image's folder takes no new files, so its projects need another place."""


@dataclass(eq=False)
class Home:
    """Where a session's work is written. Call its methods from one thread at a time.

    Attributes
    ----------
    path
        None until there is a project.
    revision
        The project's revision when it was last read or written here.
    embeds
        Whether the project is self-contained, which it then stays.
    after_write
        Called whenever new work has been written.
    """

    image: Path
    path: Path | None = None
    revision: str = _NO_FILE
    embeds: bool = False
    after_write: Callable[[], object] = lambda: None

    @classmethod
    def of(cls, session: Session) -> Home | None:
        """The home of a session's picture; None if the session is saved to some other file."""
        snapshot, path = session.snapshot(), session.path
        if path:
            return cls.at(path, session.known_revision(path) or _NO_FILE, snapshot)
        image = _image_file(snapshot)
        return cls(image) if image else None

    @classmethod
    def at(cls, path: Path, revision: str, snapshot: Snapshot) -> Home | None:
        """The project at `path` as a home, if it is one of the snapshot's picture."""
        if image := _image_file(snapshot):
            for info in Folder(image.parent).all_matches(
                image, (snapshot.picture, snapshot.source)
            ):
                if info.path.resolve() == path.resolve():
                    return cls(image, info.path, revision, info.image.storage != REFERENCE)
        return None

    def write(self, snapshot: Snapshot, overwrite: bool = False) -> Path:
        """Write the work, and return where.

        Raises
        ------
        ConflictError
            If others have saved to the home since it was read, unless told to `overwrite`.
        ReadOnlyFolderError
            If a place has to be chosen with `Folder.keep_projects_in` first.
        """
        folder = Folder(self.image.parent)
        if self.path is None:  # Another window may have started one in the meantime.
            for info in folder.all_matches(self.image, (snapshot.picture, snapshot.source))[:1]:
                self.path, self.embeds = info.path, info.image.storage != REFERENCE
        if self.path is None or not is_writable(self.path.parent):
            return self.write_new(snapshot)
        if overwrite:  # Others may have made it self-contained.
            with suppress(InputError), open_project(self.path) as project:
                self.embeds |= ImageRecord.read(project).storage != REFERENCE
        expected = None if overwrite else self.revision
        self.revision = snapshot.save(self.path, expected, self.embeds)
        if not is_named_after(self.path, self.image):  # The image was renamed.
            with suppress(OSError):
                self.path = self.path.rename(folder.free_name(self.image.stem))
        self.after_write()
        return self.path

    def add_results(self, snapshot: Snapshot) -> None:
        """Write the saved work again, with the results that it has by now."""
        if self.path and self.path.exists():
            with open_project(self.path) as project:  # It does not become the newer save by this.
                saved_at = project.manifest.get("saved_at")
            self.revision = snapshot.save(self.path, self.revision, self.embeds, saved_at=saved_at)

    def write_new(self, snapshot: Snapshot) -> Path:
        """Write the work under a free name, which is the home from now on."""
        folder = Folder(self.image.parent)
        if folder.path.is_dir() and not is_writable(folder.project_folder):
            raise ReadOnlyFolderError(f"{folder.project_folder}: this folder cannot be written to")
        path = folder.free_name(self.image.stem)
        self.revision = snapshot.save(path, _NO_FILE, self.embeds)
        self.path = path
        self.after_write()
        return path


def _image_file(snapshot: Snapshot) -> Path | None:
    """The file that holds the snapshot's picture, if there is one."""
    picture, known = snapshot.picture, snapshot.source
    if picture.path and not known.status:  # The picture came from inside a project.
        if not file_status(picture.path):
            return None
        try:
            on_disk, source = read_source(picture.path, picture.plane, picture.axes)
        except InputError:
            return None
        same_file = source.file_checksum and source.file_checksum == known.file_checksum
        if not same_file and source.checksum_of(on_disk) != known.checksum_of(picture):
            return None
        known.status, known.file_checksum = source.status, source.file_checksum
    return picture.path


def is_writable(folder: Path) -> bool:
    """By trying, since `os.access` overlooks Windows' permissions. A full disk is writable."""
    if not os.access(folder, os.W_OK):
        return False
    try:
        # On Windows, tempfile retries for ever where `os.access` is wrong, so it is not used.
        probe = folder / f".{os.urandom(6).hex()}.partial"
        probe.touch(exist_ok=False)
        probe.unlink()
    except PermissionError:
        return False
    except OSError:
        pass
    return True


def resume(picture: Picture, source: Source, like: Session | None = None) -> tuple[Session, Home]:
    """The work on a picture from `read_source`, or else the labels and settings of `like`."""
    image = picture.path
    assert image
    stranded = old_store.take_over(picture, source)
    found = Folder(image.parent).all_matches(image, (picture, source))
    if found and (not stranded or found[0].recency[1] >= stranded.kept_at):
        return _open_home(found[0], picture, source)
    if stranded:
        state = stranded.state
    else:
        state = _carried_over(like, picture) if like else Session(picture).state
    return Session.from_state(picture, state, source), Home(image)


def _open_home(info: ProjectInfo, picture: Picture, source: Source) -> tuple[Session, Home]:
    image = picture.path
    assert image
    with open_project(info.path) as project:
        embeds = ImageRecord.read(project).storage != REFERENCE
        if embeds:  # As `Session.open` gives it, since a script may have set its pixel size.
            stored, known = read_picture(project)
            picture = replace(
                picture,
                spacing=stored.spacing or picture.spacing,
                unit=stored.unit if stored.spacing else picture.unit,
            )
            source.embedded = known.embedded
        session = Session.from_project(project, picture, source)
        return session, Home(image, info.path, project.revision, embeds)


def _carried_over(like: Session, picture: Picture) -> State:
    """Labels and settings, without whatever belongs to the other picture."""
    same_channels = picture.channel_count == like.picture.channel_count
    channels = like.costs.channels if same_channels else None
    costs = replace(like.costs, boundary_map=None, channels=channels)
    state = like.state
    labels = state.label_table.updated(removed=[*state.accepted.ids(), *state.reopened.ids()])
    return State(LabelTiles(picture.spatial_shape), labels, costs, state.mu)
