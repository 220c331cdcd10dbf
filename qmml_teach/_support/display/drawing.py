"""How atoms are drawn: from which side, how large, and joined by which sticks."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
from ase import Atoms
from ase.data import covalent_radii
from ase.data.colors import jmol_colors
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from scipy.spatial import KDTree

from ..columns import fix_signs

COLORS, SIZES = 0.35 + 0.65 * jmol_colors, 0.17 + 0.28 * covalent_radii  # by atomic number
UPRIGHT = np.array([[0.96, 0.28, 0], [-0.0784, 0.2688, 0.96], [0.2688, -0.9216, 0.28]])  # a cell, with z up


def best_side(R: np.ndarray) -> np.ndarray:
    """The directions right, up and towards the reader, the same on every computer, and no mirror image."""
    x, y, z = fix_signs(np.linalg.eigh(np.cov(R.T, ddof=0))[1].T[::-1])
    up = 0.8 * y + 0.6 * z  # the tilt shows atoms that hide each other
    return np.array([x, up, np.cross(x, up)])


def bonds(atoms: Atoms) -> np.ndarray:
    """The pairs within 1.25 times their covalent radii that have no third atom between them."""
    R, radii, tree = atoms.positions, covalent_radii[atoms.numbers], KDTree(atoms.positions)
    i, j = (pairs := tree.query_pairs(2.5 * radii.max(), output_type="ndarray")).T
    d = np.linalg.norm(R[i] - R[j], axis=1)
    alone = (
        tree.query_ball_point((R[i] + R[j]) / 2, 0.55 * d, return_length=True) <= 2
    )  # unlike Na-Na in salt
    return pairs[(d < 1.25 * (radii[i] + radii[j])) & alone]


def cell_edges(atoms: Atoms) -> np.ndarray:
    """The two ends of each of the twelve edges, or none for a molecule."""
    corners = np.array(list(product([0, 1], repeat=3)) if atoms.pbc.any() else [])
    pairs = [(a, b) for a, b in combinations(corners, 2) if np.abs(a - b).sum() == 1]
    return np.reshape(pairs, (-1, 2, 3)) @ atoms.cell.array


def balls_and_sticks(
    ax: Axes, R: np.ndarray, Z: np.ndarray, sticks: np.ndarray, names: Sequence[str]
) -> Axes:
    """Draw the atoms as they are seen from along the third axis."""
    x, y, z = R.T
    for pair in sticks:
        ax.plot(x[pair], y[pair], color="0.45", linewidth=2.5, zorder=0)
    for depth, i in enumerate(np.argsort(z), start=3):
        ax.add_patch(Circle((x[i], y[i]), SIZES[Z[i]], fc=COLORS[Z[i]], ec="0.2", zorder=depth))
        if names[i]:
            ax.text(x[i], y[i], names[i], ha="center", va="center_baseline", fontsize=8, zorder=depth + 0.5)
    ax.set_aspect("equal", adjustable="datalim")
    ax.autoscale_view()
    ax.set_axis_off()
    return ax
