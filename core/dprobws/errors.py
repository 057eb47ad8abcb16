"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class InputError(ValueError):
    """The input cannot be used. The message is one line that names the cause."""


class OptionNeeded(InputError):
    """After its last colon, the message says which of the command's options would help."""


class ConvergenceError(RuntimeError):
    """An iterative solver could not reach its stated accuracy, so it gives no answer."""


class Cancelled(Exception):
    """Raised by a progress watcher to abandon the work that it watches."""


def without_options(error: BaseException) -> str:
    """The message, for someone who has no command line."""
    return str(error).rpartition(": ")[0] if isinstance(error, OptionNeeded) else str(error)


@contextmanager
def naming_file(path: str | PathLike[str]) -> Iterator[None]:
    """Put `path` before the message of an error from code that sees only arrays."""
    try:
        yield
    except (InputError, ConvergenceError) as error:
        raise type(error)(f"{path}: {error}") from error


@contextmanager
def reading_file(path: str | PathLike[str]) -> Iterator[None]:
    """Turn any failure to read a file into an `InputError` of one line that names it."""
    with naming_file(path):
        try:
            yield
        except (Cancelled, InputError):
            raise
        except MemoryError as error:
            raise InputError("there is not enough memory to open it") from error
        except Exception as error:  # On damaged data, decoders raise errors of every kind.
            detail = " ".join(str(error).split())[:200] or type(error).__name__
            damaged = f"the file is truncated or damaged ({detail})"
            raise InputError(getattr(error, "strerror", None) or damaged) from error


def missing_extra(what: str, extra: str) -> InputError:
    """The error for a feature whose optional packages are not installed."""
    return InputError(
        f'{what} needs the extra "{extra}": in your clone of dprobws, type ./run setup {extra}, '
        f'or for an environment of your own, pip install ".[{extra}]"'
    )
