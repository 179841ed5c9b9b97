"""One slope, and an intercept for each class: the simplest correction of a model's scores."""

import numpy as np
from scipy.optimize import minimize

from rai_cli.basics.arrays import Floats
from rai_cli.fitting.sample import Sample
from rai_cli.metrics.catalogue import LOG, SQUARED
from rai_cli.predictors.logits import Recalibration, floor_for

_Z = 1.6  # on its own rows a fit of noise saves half a chi-square, so this asks for a chi-square of about 10
_LEAST_SLOPE = 0.01  # so that the order of the scores stays


def unchanged(outputs: Floats) -> Recalibration:
    return Recalibration(floor_for(outputs) if outputs.ndim == 2 else None)


def recalibrate(outputs: Floats, sample: Sample) -> Recalibration:
    """That of least log or squared loss, if it saves more than noise. `outputs` are chances or amounts."""
    before, loss = unchanged(outputs), LOG if outputs.ndim == 2 else SQUARED
    logits, mass = before.logits(outputs), sample.row_weights / sample.row_weights.sum()
    centre = mass @ logits
    spread = float(np.sqrt(mass @ (logits - centre) ** 2).mean()) or 1.0
    unit, standard = (1.0 if outputs.ndim == 2 else spread), (logits - centre) / spread
    targets = sample.y[:, None] if logits.shape[1] == 1 else np.eye(logits.shape[1])[sample.y]

    def objective(point: Floats) -> tuple[float, Floats]:
        fitted = before.outputs(unit * (point[0] * standard + point[1:]))
        residuals = (
            (fitted.reshape(len(mass), -1)[:, -logits.shape[1] :] - targets)
            * mass[:, None]
            * (1 if loss is LOG else 2 / unit)
        )
        return mass @ loss.function(sample.y, fitted) / unit**2, np.append(
            np.vdot(residuals, standard), residuals.sum(axis=0)
        )

    bounds = [(_LEAST_SLOPE * spread / unit, None)] + [(None, None)] * len(centre)
    point = unit * minimize(objective, np.append(spread, centre) / unit, jac=True, method="L-BFGS-B", bounds=bounds).x
    after = Recalibration(before.floor, float(point[0] / spread), point[1:] - point[0] / spread * centre)
    saved = np.subtract(*(loss.function(sample.y, each.outputs(each.logits(outputs))) for each in (before, after)))
    z = _Z * np.sqrt(max(len(centre), 2) / 2)
    return after if sample.weigh(saved).sum() > z * sample.noise(np.arange(len(sample)), saved) else before
