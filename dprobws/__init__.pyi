from . import metrics as metrics
from .core.costs.settings import PRESETS as PRESETS
from .core.costs.settings import CostSettings as CostSettings
from .core.errors import ConvergenceError as ConvergenceError
from .core.errors import InputError as InputError
from .core.graph import Graph as Graph
from .core.result import Result as Result
from .core.solvers.problem import solve as solve

__version__: str
