"""Timing two ways of doing the same work, and the inputs that several races share."""

import time
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from ase import Atoms

from qmml_teach.datasets import load_qm7
from qmml_teach.representations import CoulombMatrix

Work = Callable[[], Any]


def timed(work: Work) -> tuple[float, Any]:
    """The best of three tries, or of as many as fit into half a second."""
    time.sleep(0.2)  # until the other side's threads have stopped spinning
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def race(name: str, ours: Work, peers: Mapping[str, Work]) -> list[Any]:
    """Print a row for each peer, and return our result followed by theirs."""
    our_time, result = timed(ours)
    results = [result]
    for peer, work in peers.items():
        seconds, result = timed(work)
        results.append(result)
        print(f"| {name} | {peer} | {our_time:.3g} | {seconds:.3g} | {seconds / our_time:.2f} |", flush=True)
    if not peers:
        print(f"| {name} | none | {our_time:.3g} | | |", flush=True)
    return results


def installed(peers: dict[str, Work]) -> dict[str, Work]:
    return {name: work for name, work in peers.items() if find_spec(name.lower())}


@cache
def molecules(n: int) -> tuple[list[Atoms], np.ndarray]:
    """QM7's first n training molecules, or beyond 5,000 the whole set, and their energies."""
    data = load_qm7() if n > 5000 else load_qm7().split(n)[0]
    return data.structures or [], data.table["energy"].to_numpy()


def qm7(n: int) -> tuple[np.ndarray, np.ndarray]:
    structures, y = molecules(n)
    return CoulombMatrix(size=23).fit_transform(structures), y


def blobs(n: int, d: int) -> np.ndarray:
    """Generated points in ten clusters that overlap, so that the iterative methods have work to do."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(10, d))[rng.integers(10, size=n)] * 2 / np.sqrt(d) + rng.normal(size=(n, d))


def labelled(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """Generated points with correlated columns, and a noisy function of a few of them."""
    rng = np.random.default_rng(1)
    X = blobs(n, d) + rng.normal(size=(n, 1))
    return X, X[:, 0] - 2 * X[:, 1] + np.sin(X[:, 2]) + rng.normal(0, 0.1, n)
