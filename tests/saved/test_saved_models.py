"""Models saved by a release open in every later one. `cases.py`, run on that release, wrote the file."""

import runpy
from pathlib import Path

import joblib
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone

import qmml_teach
from qmml_teach import features, representations

HERE = Path(__file__).parent
CASES = runpy.run_path(str(HERE / "cases.py"))
SAVED, DATA = joblib.load(HERE / "format1.joblib"), CASES["inputs"]()


@pytest.mark.parametrize(("kind", "model", "then"), SAVED["models"], ids=lambda v: type(v).__name__)
def test_a_saved_model_gives_the_same_outputs_and_can_be_refitted(kind, model, then):
    now = CASES["outputs"](model, DATA[kind][0])
    assert then and now.keys() == then.keys()
    for name in then:
        assert_allclose(now[name], then[name], rtol=1e-7, atol=1e-9, err_msg=name)
    assert type(model).__name__ in repr(model)
    assert CASES["outputs"](clone(model).fit(*DATA[kind]), DATA[kind][0]).keys() == then.keys()


def test_a_saved_calculator_gives_the_same_forces():
    (then,) = (outputs for kind, _, outputs in SAVED["models"] if kind == "frames")
    assert_allclose(
        SAVED["calculator"].get_forces(DATA["frames"][0][0]), then["predict_forces"][0], atol=1e-9
    )


def test_every_kind_of_model_is_among_the_cases():
    public = [getattr(p, name) for p in (qmml_teach, representations) for name in p.__all__]
    public += [features.Standardizer, features.VarianceSelector, features.RedundancySelector]
    kinds = {cls for cls in public if isinstance(cls, type) and issubclass(cls, BaseEstimator)}
    assert kinds == {type(model) for group in CASES["models"]().values() for model in group}
