"""How often the models on atoms refuse right training data, and how often they accept wrong data."""

import runpy
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qmml_teach import AtomicNetwork, ForceField, GraphNetwork, LocalKernelRidge, Potential
from qmml_teach.representations import AtomicEnvironments

SYSTEMS = runpy.run_path(str(Path(__file__).parents[2] / "tests" / "atoms" / "systems.py"))
SEEDS = range(10, 13)  # the checks were developed on 0 to 3


def verdicts(data: Any, needs_forces: bool = False) -> Iterator[tuple[str, bool]]:
    """Each model that could take such data, and whether it does. The checks do not depend on its size."""
    frames, y, forces = data
    small = AtomicEnvironments(n_radial=6, n_angular=0)
    fits: list[tuple[Any, ...]] = [(Potential(n_centers=60), y, forces)]
    fits += [(GraphNetwork(channels=4, steps=3), y, forces)]
    if all(not atoms.pbc.any() and list(atoms.numbers) == list(frames[0].numbers) for atoms in frames):
        fits += [(ForceField(), forces, y)]
    if not needs_forces:
        fits += [(LocalKernelRidge(environments=small), y), (AtomicNetwork(small, epochs=2), y)]
    for model, *labels in fits:
        try:
            model.fit(frames, *labels)
        except ValueError:
            yield type(model).__name__, False
        else:
            yield type(model).__name__, True


def main() -> None:
    right, wrong = Counter[tuple[str, bool]](), Counter[tuple[str, bool]]()
    with warnings.catch_warnings(action="ignore"):
        for seed in SEEDS:
            for make in SYSTEMS["RIGHT"].values():
                right.update(verdicts(make(seed)))
            for make in SYSTEMS["SOUND"].values():
                for fault, (change, _) in SYSTEMS["FAULTS"].items():
                    wrong.update(verdicts(change(make(seed)), not fault.startswith(("positions", "mixed"))))
    for name in sorted({name for name, _ in right}):
        print(
            f"{name}: refused {right[name, False]} of {right[name, False] + right[name, True]} right sets, "
            f"and accepted {wrong[name, True]} of {wrong[name, False] + wrong[name, True]} wrong ones"
        )


if __name__ == "__main__":
    main()
