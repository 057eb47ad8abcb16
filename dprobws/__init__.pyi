from .core.errors import ConvergenceError as ConvergenceError
from .core.errors import InputError as InputError
from .core.graph import Graph as Graph
from .core.result import Result as Result
from .core.solvers.problem import solve as solve

__version__: str
