"""The pixel classifier: a neural network with one small hidden layer."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from dprobws.features.filters import Floats
from dprobws.runtime.progress import report
from dprobws.runtime.threads import run_ranges
from dprobws.teaching.pixel_features import STAGE

_HIDDEN_UNITS = 24
_STEPS = 400
_BATCH = 256
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.4
# A last pass with small steps removes the noise that large ones leave in the weights.
_LAST_LEARNING_RATE = 0.001
_CHUNK = 2**13


@dataclass(frozen=True, eq=False)
class PixelClassifier:
    """Gives each pixel a probability for each of `count` classes, which are numbered from 0."""

    network: Any
    count: int

    @classmethod
    def fit(cls, samples: Floats, classes: NDArray[Any], count: int) -> "PixelClassifier":
        """`samples` is ``(pixels, features)``. The same samples give the same classifier."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        report("Learning from the examples")
        network = MLPClassifier(
            (_HIDDEN_UNITS,),
            alpha=_WEIGHT_DECAY,
            batch_size=min(_BATCH, len(samples)),
            learning_rate_init=_LEARNING_RATE,
            max_iter=math.ceil(_STEPS * _BATCH / max(len(samples), _BATCH)),
            random_state=0,
            warm_start=True,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(samples, classes)
            network.set_params(learning_rate_init=_LAST_LEARNING_RATE, max_iter=1)
            return cls(network.fit(samples, classes), count)

    def probabilities(self, features: Floats) -> Floats:
        """``(classes, *shape)``, from ``(features, *shape)``."""
        flat = features.reshape(len(features), -1)
        found = np.zeros((self.count, flat.shape[1]), np.float32)
        classes = self.network.classes_
        (first, second), (first_bias, second_bias) = self.network.coefs_, self.network.intercepts_

        def predict(start: int, stop: int) -> None:
            # With the pixels along the last axis this is several times as fast as `predict_proba`.
            hidden = first.T @ flat[:, start:stop]
            hidden += first_bias[:, None]
            scores = second.T @ np.maximum(hidden, 0, out=hidden) + second_bias[:, None]
            if len(scores) < len(classes):  # Two classes have one output, the second's log-odds.
                scores = np.vstack([np.zeros_like(scores), scores])
            found[classes, start:stop] = special.softmax(scores, 0)

        run_ranges(predict, flat.shape[1], _CHUNK, STAGE)
        return found.reshape(-1, *features.shape[1:])
