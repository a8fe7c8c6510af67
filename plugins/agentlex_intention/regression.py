"""Multinomial logistic regression on sparse features, with scikit-learn's objective."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentlex import Rows
from agentlex.kernels import kernel
from agentlex_intention.batch import Ints
from agentlex_intention.em import get_row_range

type Singles = NDArray[np.float32]
"""Single precision halves the time of the products. The loss is summed in double."""

_MAX_ITERATIONS = 1000
_HISTORY_LENGTH = 5
_SUFFICIENT_DECREASE = 1e-4
_MIN_STEP_SIZE = 1e-6
_TYPICAL_CURVATURE = 0.03
"""The second derivative of one example's loss, as a share of its class's frequency."""


class Design(NamedTuple):
    """Examples in sequences, each with its `own` features and those of its context.

    A context grows along its sequence, so a product visits each feature once for the sequence, and
    not once for each example. No feature is both own and in a context.
    """

    own: Rows
    """The features with the value 1. Every example has feature 0, the intercept."""
    added: Rows
    """The features that join the context at this example."""
    context_values: Singles
    """The value of every feature in this example's context."""
    is_first: NDArray[np.bool_]
    """Whether this example starts a sequence, and so a new context."""


def fit_regression(
    design: Design, feature_count: int, labels: Ints, penalty: float, tolerance: float = 1e-5
) -> Singles:
    """Minimize the summed log loss plus `penalty` / 2 times the squared weights.

    Return a row for each feature and a column for each label from 0 up. The intercept has no
    penalty. `tolerance` is the relative decrease at which L-BFGS stops.
    """
    count, frequencies = len(labels), np.bincount(labels) / len(labels)
    penalties = np.append(0, np.full(feature_count - 1, penalty)).astype(np.float32)[:, None]
    gold = np.arange(count) * len(frequencies) + labels
    # Centring, and scaling by the Hessian's approximate diagonal, keep the optimum and save most
    # iterations. Centring is folded into the intercept, so that the features stay sparse.
    sums, squares = (
        _sum_by_feature(each, np.ones((count, 1), np.float32), feature_count)
        for each in (design, design._replace(context_values=design.context_values**2))
    )
    means = sums / count
    means[0] = 0
    curvatures = (squares - count * means**2).clip(min=0) * frequencies
    scales = (1 / np.sqrt(penalties + _TYPICAL_CURVATURE * curvatures)).astype(np.float32)

    def decode_weights(scaled: Singles) -> Singles:
        weights = scaled.reshape(scales.shape) * scales
        weights[:1] -= means.T @ weights
        return weights

    def compute_loss(scaled: Singles) -> tuple[float, Singles]:
        weights = decode_weights(scaled)
        logits = compute_logits(design, weights)
        residuals, shrinkage = np.exp(logits), penalties * weights
        totals = residuals @ np.ones(len(frequencies), np.float32)
        residuals /= totals[:, None]
        residuals.ravel()[gold] -= 1
        loss = (np.log(totals) - logits.ravel()[gold]).sum(dtype=float)
        gradient = _sum_by_feature(design, residuals, feature_count) + shrinkage
        gradient -= means * gradient[0]
        return loss + (shrinkage * weights).sum(dtype=float) / 2, (gradient * scales).ravel()

    return decode_weights(_minimize(compute_loss, np.zeros(scales.size, np.float32), tolerance))


def _minimize(
    compute_loss: Callable[[Singles], tuple[float, Singles]], point: Singles, tolerance: float
) -> Singles:
    """L-BFGS for a convex loss. SciPy's handles bounds, and takes longer than this loss does."""
    loss, gradient = compute_loss(point)
    history: deque[tuple[Singles, Singles, float]] = deque(maxlen=_HISTORY_LENGTH)
    scale = 1 / max(float(np.linalg.norm(gradient)), 1)
    for _ in range(_MAX_ITERATIONS):
        direction, coefficients = -gradient, []
        for step, change, curvature in reversed(history):
            coefficients.append(step @ direction / curvature)
            direction -= coefficients[-1] * change
        direction *= scale
        for step, change, curvature in history:
            direction += (coefficients.pop() - change @ direction / curvature) * step
        size, slope = 1.0, float(gradient @ direction)
        while True:
            new_loss, new_gradient = compute_loss(point + (step := size * direction))
            if new_loss <= loss + _SUFFICIENT_DECREASE * size * slope:
                break
            if (size := size / 2) < _MIN_STEP_SIZE:
                return point
        point, change = point + step, new_gradient - gradient
        if loss - new_loss <= tolerance * max(loss, 1):
            break
        loss, gradient = new_loss, new_gradient
        if (curvature := float(step @ change)) > 0:
            history.append((step, change, curvature))
            scale = curvature / float(change @ change)
    return point


def compute_logits(design: Design, weights: Singles) -> Singles:
    """Return each example's logits, less the greatest of them."""
    logits = np.empty((design.own.size, weights.shape[1]), np.float32)
    _multiply(design, weights, np.zeros_like(weights[0]), logits)
    return logits


def _sum_by_feature(design: Design, rows: Singles, feature_count: int) -> Singles:
    """Return the transposed design times `rows`, which has a row for each example."""
    sums = np.zeros((feature_count, rows.shape[1]), np.float32)
    _multiply_transposed(design, rows, np.zeros_like(sums[0]), sums)
    return sums


@kernel
def _multiply(design: Design, weights: Singles, context: Singles, logits: Singles) -> None:
    own, added, context_values, is_first = design
    classes = range(len(context))
    for example in range(len(logits)):
        if is_first[example]:
            for label in classes:
                context[label] = 0
        for index in get_row_range(added, example):
            feature = added.values[index]
            for label in classes:
                context[label] += weights[feature, label]
        value, peak = context_values[example], np.float32(-np.inf)
        for label in classes:
            logits[example, label] = value * context[label]
        for index in get_row_range(own, example):
            feature = own.values[index]
            for label in classes:
                logits[example, label] += weights[feature, label]
        for label in classes:
            peak = logits[example, label] if logits[example, label] > peak else peak
        for label in classes:
            logits[example, label] -= peak


@kernel
def _multiply_transposed(design: Design, rows: Singles, later: Singles, sums: Singles) -> None:
    """`later` sums the rows from an example to the end of its sequence, times their values."""
    own, added, context_values, is_first = design
    classes = range(len(later))
    for example in range(len(rows) - 1, -1, -1):
        value = context_values[example]
        for label in classes:
            later[label] += value * rows[example, label]
        for index in get_row_range(added, example):
            feature = added.values[index]
            for label in classes:
                sums[feature, label] += later[label]
        for index in get_row_range(own, example):
            feature = own.values[index]
            for label in classes:
                sums[feature, label] += rows[example, label]
        if is_first[example]:
            for label in classes:
                later[label] = 0
