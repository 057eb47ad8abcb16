"""Finding and downloading a model's files. Only `download_weights` goes online."""

import io
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dprobws.errors import Cancelled, InputError, OptionNeeded, missing_extra
from dprobws.runtime.progress import report

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"
DEFAULT_MODEL_BYTES = 155_913_759
"""The size of its download, known without asking the hub."""

# Settings as JSON and weights as safetensors: neither can hold code.
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_STAGE = "Downloading Segment Anything"


class MissingModel(OptionNeeded):
    """The extra is installed, but the model has not been downloaded."""


def is_installed() -> bool:
    """Whether the extra is there. This imports none of it."""
    return all(find_spec(name) for name in ("torch", "transformers", "huggingface_hub"))


def has_weights(model: str = DEFAULT_MODEL) -> bool:
    """Whether `model`, a hub name or a folder, can be used without a download."""
    return is_installed() and _local_folder(model) is not None


def download_weights(model: str = DEFAULT_MODEL, again: bool = False) -> Path:
    """The folder of `model`, downloaded unless it is here. Reports progress; can be cancelled.

    `again` replaces files that are here, in case they are damaged.
    """
    require_extra()
    if not again and (folder := _local_folder(model)):
        return folder
    if not _HUB_NAME.fullmatch(model) or Path(model).is_dir():
        raise InputError(f"{model!r:.200} is no folder with {CONFIG_FILE} and {WEIGHTS_FILE}")
    from huggingface_hub import hf_hub_download

    report(_STAGE)
    try:
        for name in CONFIG_FILE, WEIGHTS_FILE:
            bar = _reporting_bar(counts=name == WEIGHTS_FILE)
            path = hf_hub_download(model, name, force_download=again, tqdm_class=bar)
    except Cancelled:
        raise
    except Exception as error:  # The client passes on errors of several HTTP libraries.
        raise InputError(
            f"could not download {model}: check the name and the connection ({first_line(error)})"
        ) from error
    return Path(path).parent


def weights_folder(model: str, may_download: bool) -> Path:
    """The folder of `model`, or an `InputError` that says how to get it."""
    if may_download:
        return download_weights(model)
    require_extra()
    # On Windows, merely looking at a network path signs in to the machine that it names.
    if not re.match(r"[\\/][\\/?]", model) and (folder := _local_folder(model)):
        return folder
    flag = "--costs sam" if model == DEFAULT_MODEL else "--sam-model"
    raise MissingModel(
        f"the model {model!r:.200} is not on this computer: ask for it with {flag} to download it"
    )


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:160] or type(error).__name__


def require_extra() -> None:
    if not is_installed():
        raise missing_extra("Segment Anything", "sam")


def _local_folder(model: str) -> Path | None:
    folder = Path(model).expanduser()
    if _HUB_NAME.fullmatch(model) and not folder.is_dir():
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(model, WEIGHTS_FILE)
        if not isinstance(cached, str):
            return None
        folder = Path(cached).parent
    try:
        is_complete = all((folder / name).is_file() for name in (CONFIG_FILE, WEIGHTS_FILE))
    except OSError:
        return None
    return folder.absolute() if is_complete else None


def _reporting_bar(counts: bool) -> type:
    """A progress bar for the hub's client that draws nothing and reports to the watcher.

    Unless its file `counts`, it reports 0, so that a small file does not fill the bar first.
    """
    from contextvars import copy_context

    from tqdm import tqdm

    context = copy_context()  # The client may update the bar from a thread of its own.

    class Bar(tqdm):
        def __init__(self, *_: Any, **options: Any) -> None:
            sizes = {name: options[name] for name in ("total", "initial") if name in options}
            super().__init__(file=io.StringIO(), **sizes)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            fraction = min(self.n / self.total, 1) if counts and self.total else 0
            context.copy().run(report, _STAGE, fraction)

    return Bar
