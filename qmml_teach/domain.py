"""Using a saved model on new inputs, with a word on each about whether to listen."""

from collections.abc import Callable, Mapping
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from ._support.structures import as_structures
from .anomaly import outside_domain
from .representations.formulas import parse_formula


def predict_with_checks(saved: Mapping[str, Any], new: Any, quantile: float = 0.95) -> pd.DataFrame:
    """A table with a row for each new formula or structure: its prediction, and the reasons to doubt it.

    Parameters
    ----------
    saved : dict
        ``"model"`` is the fitted model, and ``"inputs"`` is what it was fitted to: formulas, structures or a
        table. If ``"per atom"`` is True, the result also has each structure's ``total``.
    new : Dataset, or inputs of the same kind
    quantile : float
        As for `anomaly.outside_domain`.

    Returns
    -------
    The columns ``predicted``; ``unseen``, the elements and categories that no training input holds; ``far``,
    which is True outside the domain; and ``refused``, the model's reason if it gives no prediction for that
    row. A refused row counts as far.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from qmml_teach import RidgeRegression
    >>> from qmml_teach.representations import CompositionFeatures
    >>> alloys, y = [f"Si{n}Ge{9 - n}" for n in range(1, 9)], np.linspace(0.7, 1.1, 8)
    >>> model = make_pipeline(CompositionFeatures("fractions"), RidgeRegression(1e-9)).fit(alloys, y)
    >>> predict_with_checks({"model": model, "inputs": alloys}, ["SiGe", "C"]).round(2).iloc[:, :4]
      formula  predicted unseen    far
    0    SiGe        0.9         False
    1       C        0.9      C   True
    """
    key = next((key for key in ("inputs", "formulas") if isinstance(saved, Mapping) and key in saved), None)
    if key is None or "model" not in saved:
        raise ValueError("saved must be a dict such as {'model': model, 'inputs': what_it_was_fitted_to}.")
    model, known = saved["model"], _as_rows(saved[key])
    known = known.rename(_subject(known)) if known.ndim == 1 else known
    rows = _like(known, new)
    table = (
        new.table[["name"]].copy() if "name" in getattr(new, "table", ()) else pd.DataFrame(index=rows.index)
    )
    table = table.reset_index(drop=True)

    answers, refusals = _each(model.predict, rows)
    accepted = np.array([not refusal for refusal in refusals])
    far = np.ones(len(rows), dtype=bool)
    if accepted.any():
        far[accepted] = outside_domain(_features(model, known), _features(model, rows[accepted]), quantile)
    if formulas := _formulas(rows):
        table["formula"] = formulas
    given = pd.DataFrame(
        [np.ravel(answer) for answer in compress(answers, accepted)], np.flatnonzero(accepted)
    )
    for k in list(given) or [0]:
        table["predicted" if given.shape[1] < 2 else f"predicted {k}"] = given.get(k, np.nan)
    if saved.get("per atom") and _are_structures(rows):
        table["total"] = table["predicted"] * [len(structure) for structure in rows]
    seen = set().union(*_ingredients(known))
    table["unseen"] = [" ".join(sorted(own - seen)) for own in _ingredients(rows)]
    return table.assign(far=far, refused=refusals)


def _as_rows(inputs: Any) -> pd.DataFrame | pd.Series:
    if isinstance(inputs, str | Path) or hasattr(inputs, "positions") or hasattr(inputs, "sites"):
        raise TypeError(
            "Expected a list of formulas or structures, but got a single one. Put it in [ ]; or, if it names "
            "a file or folder, read that with read_table or read_structures."
        )
    if hasattr(inputs, "table"):
        raise TypeError("'inputs' is a whole Dataset. Give the part of it that the model was fitted to.")
    rows = inputs if hasattr(inputs, "ndim") else list(inputs)
    if getattr(rows, "ndim", 1) == 2 or (len(rows) and isinstance(next(iter(rows)), list | tuple)):
        return pd.DataFrame(rows).reset_index(drop=True)
    return pd.Series(list(rows), dtype=object, name=getattr(rows, "name", None))


def _are_structures(rows: pd.DataFrame | pd.Series) -> bool:
    return rows.ndim == 1 and not isinstance(rows.iloc[0], str)


def _like(known: pd.DataFrame | pd.Series, new: Any) -> pd.DataFrame | pd.Series:
    """From a Dataset or a table, the part that the model was fitted to."""
    if _are_structures(known) and getattr(new, "structures", None):
        return _as_rows(new.structures)
    rows = _as_rows(getattr(new, "table", new))
    if not len(rows):
        raise ValueError("There is nothing to predict. Give at least one formula or structure.")
    if known.ndim == rows.ndim == 1:
        return rows.rename(known.name)
    wanted = [known.name] if known.ndim == 1 else list(known)
    if missing := [name for name in wanted if rows.ndim == 1 or name not in rows]:
        raise ValueError(f"The model was fitted to the columns {wanted}, and the new inputs lack {missing}.")
    return rows[wanted] if known.ndim == 2 else rows[wanted[0]]


def _subject(known: pd.Series) -> str:
    """Which column of a Dataset is like this one."""
    is_text = not _are_structures(known)
    return "smiles" if is_text and (known.name == "smiles" or not all(map(_elements, known))) else "formula"


def _each(predict: Callable[[Any], Any], rows: pd.DataFrame | pd.Series) -> tuple[list[Any], list[str]]:
    """The predictions and the refusals. One row that the model cannot take must not cost us the others."""
    try:
        return list(predict(rows)), [""] * len(rows)
    except ValueError as refusal:
        if len(rows) == 1:
            return [np.nan], [str(refusal).replace("Structure 0", "It").removeprefix("Row 0: ")]
    (first, why), (second, why_else) = (
        _each(predict, part) for part in (rows[: len(rows) // 2], rows[len(rows) // 2 :])
    )
    return first + second, why + why_else


def _features(model: Any, rows: pd.DataFrame | pd.Series) -> np.ndarray:
    """What the model's last step sees. For a sum over atoms, that is each structure's average atom."""
    model = getattr(model, "best_estimator_", model) if hasattr(model, "cv") else model
    if isinstance(model, TransformedTargetRegressor):
        return _features(model.regressor_, rows)
    if isinstance(model, Pipeline):
        return _features(model[-1], model[:-1].transform(rows) if len(model) > 1 else rows)
    if hasattr(model, "environments_"):
        return np.array([vectors.mean(axis=0) for vectors in model.environments_.transform(rows)])
    if hasattr(model, "molecule_"):
        return np.array([1 / pdist(atoms.positions) for atoms in as_structures(rows)])
    return rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows, dtype=float)


def _formulas(rows: pd.DataFrame | pd.Series) -> list[str]:
    if rows.ndim == 1 and rows.name == "smiles":
        return list(map(_formula_of_smiles, rows))
    column = rows.get("formula", []) if rows.ndim == 2 else rows
    return [
        item.get_chemical_formula() if hasattr(item, "positions") else getattr(item, "formula", item)
        for item in column
    ]


def _formula_of_smiles(smiles: str) -> str:
    from .representations.smiles import formula_of

    try:
        return formula_of(smiles)
    except ValueError:
        return ""


def _ingredients(rows: pd.DataFrame | pd.Series) -> list[set[str]]:
    """For each row, its elements, and its value in each column of categories."""
    found = list(map(_elements, _formulas(rows) or [""] * len(rows)))
    for name, column in rows.select_dtypes(exclude=["number", "bool"]).items() if rows.ndim == 2 else []:
        if name not in ("formula", "smiles", "name"):
            found = [own | {f"{name}={value}"} for own, value in zip(found, column)]
    return found


def _elements(formula: str) -> set[str]:
    try:
        return set(parse_formula(formula))
    except ValueError:  # the model's own refusal says why
        return set()
