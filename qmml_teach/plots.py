"""The book's figure style, and the few plots that many chapters draw. Each returns its axes."""

import base64
import html
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from ase.data import covalent_radii
from ase.data.colors import jmol_colors
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

from ._support.columns import fix_signs
from ._support.structures import as_structures
from .validation.metrics import mae, paired

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart: "C0" to "C6".
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]


def use_style() -> None:
    """Draw every later figure in the book's style. The white background keeps it legible on a dark page.

    >>> with plt.rc_context():
    ...     use_style()
    ...     plt.rcParams["axes.prop_cycle"].by_key()["color"] == COLORS
    True
    """
    plt.rc("figure", figsize=(6.4, 3.8), dpi=110, facecolor="white")
    plt.rc("figure.constrained_layout", use=True)
    plt.rc("axes", prop_cycle=plt.cycler(color=COLORS), titlesize=11)
    plt.rc("axes.spines", top=False, right=False)
    plt.rc("font", size=10.5)
    plt.rc("legend", frameon=False, fontsize=9.5)
    plt.rc("lines", linewidth=1.8, markersize=5)


def parity(y: ArrayLike, predicted: ArrayLike, unit: str = "kcal/mol", ax: Axes | None = None) -> Axes:
    """Predictions against reference values. A perfect model puts every point on the diagonal.

    >>> parity([1, 2], [1, 3], unit="eV").get_xlabel()
    'reference (eV)'
    """
    y, predicted = paired(y, predicted)
    ax = ax or plt.subplots(figsize=(4.4, 4.2))[1]
    ends = [min(y.min(), predicted.min()), max(y.max(), predicted.max())]
    ax.plot(ends, ends, color="0.5", linewidth=1, zorder=0)
    ax.scatter(y, predicted, s=10, alpha=0.5, linewidths=0)
    ax.text(0.04, 0.96, f"MAE {mae(y, predicted):.3g} {unit}", transform=ax.transAxes, va="top")
    suffix = f" ({unit})" if unit else ""
    ax.set(xlabel=f"reference{suffix}", ylabel=f"predicted{suffix}", aspect="equal")
    ax.locator_params(nbins=5)
    return ax


def learning_curve(
    sizes: Sequence[int],
    errors: Mapping[str, ArrayLike],
    ylabel: str = "MAE (kcal/mol)",
    ax: Axes | None = None,
) -> Axes:
    """Error against training-set size on logarithmic axes, one line for each named model.

    >>> learning_curve([10, 100], {"ridge": [4.0, 2.0]}).get_yscale()
    'log'
    """
    if not hasattr(errors, "items"):
        raise TypeError("errors must give each curve a name, as in {'my model': errors}.")
    ax = ax or plt.subplots()[1]
    for k, (label, values) in enumerate(errors.items()):
        ax.loglog(sizes, values, marker="os^Dv<>"[k % 7], label=label)
    ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
    ax.set_xticks([], minor=True)
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.set(xlabel="size of the training set", ylabel=ylabel)
    ax.grid(color="0.92")
    ax.legend()
    return ax


def error_surface(
    sigmas: ArrayLike,
    lams: ArrayLike,
    errors: ArrayLike,
    label: str = "MAE (kcal/mol)",
    ax: Axes | None = None,
) -> Axes:
    """Errors of shape (sigmas, lams) as a map, with a star on the least. Infinite errors are left blank.

    >>> error_surface([1, 2], [0.1, 1], [[4, 3], [1, 2]]).lines[0].get_xydata()
    array([[2. , 0.1]])
    """
    sigmas, lams, values = np.asarray(sigmas), np.asarray(lams), np.ma.masked_invalid(errors)
    if values.shape != (len(sigmas), len(lams)) or lams.min() <= 0:
        raise ValueError(
            f"errors must have shape {(len(sigmas), len(lams))}, one row per sigma, and every lam must be "
            f"above zero. The shape is {values.shape} and the least lam is {lams.min()}."
        )
    ax = ax or plt.subplots()[1]
    norm = LogNorm(values.min(), min(values.max(), 30 * values.min()))
    i, j = np.argsort(sigmas), np.argsort(lams)
    mesh = ax.pcolormesh(_edges(sigmas[i]), _edges(lams[j]), values[i][:, j].T, norm=norm, cmap="viridis")
    bar = ax.figure.colorbar(
        mesh, ax=ax, label=label, extend="max", ticks=LogLocator(subs=(1, 2, 5)), format="%g"
    )
    bar.minorticks_off()
    row, column = np.unravel_index(values.argmin(), values.shape)
    ax.plot(sigmas[row], lams[column], "*", color="white", markeredgecolor="black", markersize=14)
    ax.set(xscale="log", yscale="log", xlabel=r"kernel width $\sigma$", ylabel=r"penalty $\lambda$")
    return ax


def _edges(centers: np.ndarray) -> np.ndarray:
    logs = np.pad(np.log(centers), 1, mode="reflect", reflect_type="odd")
    return np.exp((logs[1:] + logs[:-1]) / 2)


def molecule(atoms: Any, ax: Axes | None = None, numbered: bool = False) -> Axes:
    """Balls and sticks, seen from near the direction in which the molecule is flattest.

    >>> from ase.build import molecule as build
    >>> len(molecule(build("H2O")).lines)  # two bonds
    2
    """
    (atoms,) = as_structures([atoms])
    ax = ax or plt.subplots(figsize=(3.2, 2.6))[1]
    R = atoms.positions - atoms.positions.mean(axis=0)
    x, y, z = fix_signs(np.linalg.svd(R)[2]) @ R.T  # the same view on every computer
    y, z = 0.8 * y + 0.6 * z, 0.8 * z - 0.6 * y  # a tilt of 37 degrees shows atoms that hide each other
    radii = covalent_radii[atoms.numbers]
    bonded = atoms.get_all_distances() < 1.25 * (radii[:, None] + radii)
    for i, j in np.argwhere(np.triu(bonded, 1)):
        ax.plot(x[[i, j]], y[[i, j]], color="0.45", linewidth=2.5, zorder=0)
    for i in np.argsort(z):
        color = 0.35 + 0.65 * jmol_colors[atoms.numbers[i]]
        ax.add_patch(plt.Circle((x[i], y[i]), 0.17 + 0.28 * radii[i], fc=color, ec="0.2", zorder=100 + z[i]))
        if numbered or atoms.numbers[i] > 1:
            label = atoms.symbols[i] + (str(i) if numbered else "")
            ax.text(x[i], y[i], label, ha="center", va="center_baseline", fontsize=8, zorder=100.001 + z[i])
    ax.set_aspect("equal", adjustable="datalim")
    ax.autoscale_view()
    ax.set_axis_off()
    return ax


class Slider(str):
    """HTML that a notebook shows as a picture with a slider under it.

    >>> Slider("<img>")
    <a figure with a slider>
    """

    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "<a figure with a slider>"


def slider(
    fig: Figure, draw: Callable[[Any], object], values: Iterable[Any], alt: str, start: int = 0
) -> Slider:
    """A figure to step through. It needs neither a kernel nor a network, so it works in the built book.

    For each of `values`, the figure's axes are cleared and ``draw(value)`` fills them. `alt` describes the
    figure to a reader who cannot see it, and `start` is the frame shown first.

    >>> fig, ax = plt.subplots()
    >>> slider(fig, lambda n: ax.plot([0, n]), [1, 2], alt="A line that steepens").count("<img")
    2
    """
    frames = []
    for k, value in enumerate(values):
        for ax in fig.axes:
            ax.clear()
        draw(value)
        fig.savefig(png := io.BytesIO(), format="png")
        fig.set_layout_engine("none")  # keep the first frame's layout, so that the axes do not jump
        frames.append(
            f'<img src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}" '
            f'alt="{html.escape(alt)}" style="max-width:100%;display:{"block" if k == start else "none"}">'
        )
    plt.close(fig)
    show = "this.closest('.slider').querySelectorAll('img')"
    show += ".forEach((f,k)=>f.style.display=k==this.value?'block':'none')"
    step = "const s=this.parentNode.querySelector('input');s.step{}();s.oninput()"
    return Slider(
        f'<div class="slider">{"".join(frames)}'
        '<div style="display:flex;gap:.6em;max-width:32em;margin:.5em 0">'
        f'<button type="button" onclick="{step.format("Down")}">Back</button>'
        f'<input type="range" aria-label="Frame" min="0" max="{len(frames) - 1}" value="{start}" '
        f'style="flex:1" oninput="{show}">'
        f'<button type="button" onclick="{step.format("Up")}">Next</button></div></div>'
    )
