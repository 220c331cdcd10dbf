"""A reader follows "Your own data" with files of their own, and loses none of them."""

from pathlib import Path

import joblib
import matplotlib.pyplot as plt

from qmml_teach.course import notebooks
from qmml_teach.datasets import load_band_gaps

CHAPTER = Path(__file__).parents[2] / "book/day10/09-your-own-data.ipynb"


def test_the_recipe_runs_twice_on_forty_rows_with_no_unit_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = load_band_gaps().table.query("gap > 0").sample(40, random_state=0)
    files = {"gaps.csv": rows[["formula", "gap"]].to_csv(index=False, header=["compound", "band gap"])}
    others = "energies.csv", "gap-model.joblib", "energy-model.joblib", "crystals/a.vasp", "new/NaCl.cif"
    files |= dict.fromkeys(others, "mine")
    for name, text in files.items():
        (path := Path("my-project", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    cells = [cell.source for cell in notebooks.read(CHAPTER).cells[:-1] if cell.cell_type == "code"]
    assert '# for your own work: folder = Path("my-project")' in cells[0]
    cells[0] += '\nfolder = Path("my-project")'
    scope = {}
    for source in 2 * cells:
        exec(source, scope)
        plt.close("all")

    assert {name: Path("my-project", name).read_text() for name in files} == files
    models = [joblib.load(path) for path in Path("my-project").glob("gap-model-*.joblib")]
    assert [model["inputs"] for model in models] == 2 * [list(rows["formula"])]
