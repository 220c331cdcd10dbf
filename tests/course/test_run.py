"""run.py, on a toy course whose packages are in its own wheels/ folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# The toy course's build backend, which also makes its wheels.
BACKEND = """
import os, zipfile

def wheel(folder, name, files):
    info, path = f"{name}-1.dist-info", f"{name}-1-py3-none-any.whl"
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[f"{info}/RECORD"] = "".join(f"{file},,\\n" for file in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(os.path.join(folder, path), "w") as archive:
        for file, text in files.items():
            archive.writestr(file, text)
    return path

def build_editable(folder, config_settings=None, metadata_directory=None):
    return wheel(folder, "toy", {"toy.pth": os.getcwd()})

if __name__ == "__main__":
    for name in "first", "second":
        wheel("wheels", name, {f"{name}.py": ""})
"""
COMMAND = "import sys\nfor name in sys.argv[1:]: __import__(name)\nprint('ran', __file__)"


@pytest.fixture
def course(tmp_path):
    root = tmp_path / "course"
    (root / "qmml_teach").mkdir(parents=True)
    (root / "wheels").mkdir()
    shutil.copy(Path(__file__).parents[2] / "run.py", root)
    (root / "qmml_teach" / "course.py").write_text(COMMAND)
    (root / "backend.py").write_text(BACKEND)
    (root / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    (root / "requirements.txt").write_text("first==1\n")
    subprocess.run([sys.executable, "backend.py"], cwd=root, check=True)
    return root


def start(root, *modules):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [sys.executable, str(root / "run.py"), *modules]
    return subprocess.Popen(
        command, cwd=root.parent, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def said(process, root):
    output = process.communicate()[0]
    assert process.returncode == 0 and f"ran {root}" in output, output
    return output


def test_updates_keep_what_works(course):
    both = [start(course, "first") for _ in range(2)]
    assert sum("Setting up in" in said(process, course) for process in both) == 1
    (next(course.glob(".venv/**/site-packages")) / "mine.py").touch()

    (course / "requirements.txt").write_text("first==1\nsecond==1\n")
    said(start(course, "first", "second", "mine"), course)

    (course / "requirements.txt").write_text("first==2\n")  # which cannot be had
    moved = course.rename(course.with_name("moved"))
    for _ in range(2):
        assert "The update stopped" in said(start(moved, "first", "mine"), moved)


def test_a_first_set_up_that_fails_stops_and_can_be_repeated(course):
    (course / ".venv").mkdir()
    (course / ".venv" / "installed.txt").write_text("from another computer")
    (course / "requirements.txt").write_text("first==2\n")
    output = (process := start(course)).communicate()[0]
    assert process.returncode == 1 and "Set-up stopped" in output and "ran /" not in output
    (course / "requirements.txt").write_text("first==1\n")
    said(start(course, "first"), course)
