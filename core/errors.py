"""The errors that users are meant to read."""


class InputError(ValueError):
    """The input cannot be used. The message is one line that names the cause."""


class ConvergenceError(RuntimeError):
    """An iterative solver could not reach its stated accuracy, so it gives no answer."""


class Cancelled(Exception):
    """Raised by a progress watcher to abandon the work that it watches."""
