"""How both networks are trained: mini-batches, Adam, a falling learning rate and early stopping."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ._support.checks import require_count, require_positive
from ._support.groups import hold_out
from ._support.runtime import blocks, progress


class Adam:
    """Gradient descent with a memory, and with a step size of its own for each parameter (Kingma and Ba).

    ``m`` and ``v`` are running means of the gradient g and of its square, and t counts the steps::

        m <- 0.9 m + 0.1 g          v <- 0.999 v + 0.001 g^2
        step = -rate (m / (1 - 0.9^t)) / (sqrt(v / (1 - 0.999^t)) + 1e-8)

    >>> Adam().step(np.array([1000.0, -0.001]), rate=0.1).round(4)  # steep or shallow, the same first step
    array([-0.1,  0.1])
    """

    def __init__(self) -> None:
        self.m = self.v = np.zeros(1)
        self.t = 0

    def step(self, gradient: np.ndarray, rate: float) -> np.ndarray:
        """What to add to the parameters."""
        self.t += 1
        self.m = 0.9 * self.m + 0.1 * gradient
        self.v = 0.999 * self.v + 0.001 * gradient**2
        m, v = self.m / (1 - 0.9**self.t), self.v / (1 - 0.999**self.t)  # undo the start from zero
        return -rate * m / (np.sqrt(v) + 1e-8)


@dataclass
class History:
    """The root mean squared error after each epoch, and the epoch (from 0) whose parameters were kept.

    ``training`` is gathered from the batches while the parameters move, so it lags a little.

    >>> History(training=[3.0, 1.0], validation=[4.0, 5.0]).scaled(10)
    History(training=[30.0, 10.0], validation=[40.0, 50.0], best_epoch=0)
    """

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    best_epoch: int = 0

    def scaled(self, unit: float) -> "History":
        """The same, with every error multiplied by `unit`."""
        return History(
            [unit * e for e in self.training], [unit * e for e in self.validation], self.best_epoch
        )


@dataclass
class Trainer:
    """Minimises ``L = sum_i |f_i - y_i|^2 + lam |weights|^2``. `NeuralNetwork` describes the settings.

    >>> y = np.array([1.0, 2.0, 6.0])  # a model that predicts one constant should learn their mean
    >>> def residuals(theta, rows):
    ...     return theta - y[rows]
    >>> def gradient(theta, rows):
    ...     return residuals(theta, rows), 2 * residuals(theta, rows).sum(keepdims=True)
    >>> trainer = Trainer(0, 0.1, 300, 3, 0, None, np.random.default_rng(0))
    >>> trainer.run(np.zeros(1), np.zeros(1), len(y), residuals, gradient)[0].round(2)
    array([3.])
    """

    lam: float
    learning_rate: float
    epochs: int
    batch_size: int
    validation_fraction: float
    patience: int | None
    rng: np.random.Generator

    def __post_init__(self) -> None:
        require_positive("lam", self.lam, or_zero=True)
        require_positive("learning_rate", self.learning_rate)
        require_count("epochs", self.epochs)
        require_count("batch_size", self.batch_size)
        require_positive("validation_fraction", self.validation_fraction, or_zero=True)
        if self.validation_fraction >= 1:
            raise ValueError(f"validation_fraction must be below 1, but it is {self.validation_fraction}.")
        if self.patience is not None:
            require_count("patience", self.patience)

    def run(
        self,
        theta: np.ndarray,
        is_weight: np.ndarray,
        n: int,
        residuals: Callable[[np.ndarray, np.ndarray], np.ndarray],
        gradient: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
        groups: np.ndarray | None = None,
    ) -> tuple[np.ndarray, History]:
        """The trained parameters, from the starting values `theta` and n rows of data.

        ``residuals(theta, rows)`` is ``f - y`` on those rows. ``gradient(theta, rows)`` gives the same, and
        the gradient of the sum of their squares. `is_weight` is 1 for each parameter that is penalised.
        Rows with the same number in `groups` are held out together.
        """
        held_out, train = hold_out(
            np.arange(n) if groups is None else groups, self.validation_fraction, self.rng
        )
        adam, history, best = Adam(), History(), theta
        decay = 2 * self.lam * is_weight / len(train)
        for epoch in progress(range(self.epochs), "epochs"):
            rate = self.learning_rate * (1 + np.cos(np.pi * epoch / self.epochs)) / 2
            order, seen = self.rng.permutation(train), []
            for batch in blocks(len(order), self.batch_size):
                errors, g = gradient(theta, order[batch])
                theta = theta + adam.step(g / len(errors) + decay * theta, rate)  # the gradient of L / n
                seen.append(errors)
            history.training.append(self._rms(np.concatenate(seen)))
            if len(held_out):
                history.validation.append(self._rms(residuals(theta, held_out)))
            if not len(held_out) or history.validation[-1] <= history.validation[history.best_epoch]:
                best, history.best_epoch = theta, epoch
            elif self.patience and epoch - history.best_epoch >= self.patience:
                break
        return best, history

    def _rms(self, errors: np.ndarray) -> float:
        if not np.abs(errors).max() < 1e50:  # NaN fails this too
            raise ValueError(
                f"Training ran away at learning_rate={self.learning_rate:g}. Lower it, and scale the data."
            )
        return float(np.sqrt(np.mean(errors**2)))
