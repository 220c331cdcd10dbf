"""Executing the notebooks side by side, then building the site from their results."""

import base64
import hashlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from functools import partial
from importlib.metadata import distributions
from pathlib import Path

from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from ..._support.runtime import cores, say
from .. import notebooks
from ..layout import PACKAGE, CourseError, course_files

CELL_TIMEOUT = 900  # seconds; generous, for a slow laptop that runs several notebooks at once
CHECKS = ("checks.py", "advice.py")  # all of the course's tooling that a notebook imports


def build(root: Path, strict: bool = False) -> Path:
    """Build the site and return its front page. With `strict`, any warning is an error."""
    export_front_figure(execute_all(root).values(), root / "_build" / "figures" / "front-page.png")
    command = [
        sys.executable,
        "-c",
        "from jupyter_book.cli.main import main; main()",
        "build",
        str(root),
        "-q",
    ]
    print("Writing the pages...", flush=True)
    flags = ["--warningiserror", "--keep-going"] if strict else []
    done = subprocess.run([*command, *flags], stdout=subprocess.DEVNULL, env=os.environ | {"PYTHONUTF8": "1"})
    if done.returncode:
        shutil.rmtree(root / "_build" / ".doctrees", ignore_errors=True)  # or the next build would not warn
        raise CourseError("The pages could not be built. The cause is printed above.")
    return root / "_build" / "html" / "index.html"


def execute_all(root: Path) -> dict[Path, NotebookNode]:
    """Every notebook with its outputs. One reruns only if its code or the code that it imports changed."""
    folder = root / "_build"
    stamp, current = folder / "library.sha256", fingerprint()
    if not stamp.exists() or stamp.read_text() != current:
        for stale in ".jupyter_cache", ".doctrees":
            shutil.rmtree(folder / stale, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        stamp.write_text(current)
    cache, checks = get_cache(folder / ".jupyter_cache"), checks_fingerprint()
    results, waiting, failures = {}, [], []
    for path in course_files(root, "*.ipynb"):
        notebook = notebooks.read(path)
        try:
            key, results[path] = cache.merge_match_into_notebook(notebook)
        except KeyError:
            waiting.append(path)
            continue
        if _uses_checks(notebook) and cache.get_cache_record(key).data.get("checks") != checks:
            waiting.append(path)
            shutil.rmtree(folder / ".doctrees", ignore_errors=True)  # or its page would keep the old outputs
    run = partial(_run, threads=cores() // notebooks.kernels_for(len(waiting)))
    with notebooks.side_by_side(run, waiting, "Running notebooks") as finished:
        for path, job in finished:
            name = path.relative_to(root).as_posix()
            try:
                results[path], seconds = job.result()
            except (CellExecutionError, CellTimeoutError, DeadKernelError, CourseError) as error:
                failures.append(f"{name} failed:\n{error}")
                continue
            say(f"{seconds:6.1f} s  {name}")
            bundle = CacheBundleIn(
                results[path], str(path), data={"execution_seconds": seconds, "checks": checks}
            )
            cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)
    if failures:
        raise CourseError("\n\n".join(failures))
    return dict(sorted(results.items()))


def export_front_figure(executed: Iterable[NotebookNode], target: Path) -> None:
    """Save the figure of the cell tagged ``front-page``, so that the front page shows a computed one."""
    cells = (cell for notebook in executed for cell in notebook.cells if "front-page" in notebooks.tags(cell))
    for output in (output for cell in cells for output in cell.outputs):
        if "image/png" in output.get("data", {}):
            picture = base64.b64decode(output.data["image/png"])
            if not target.exists() or target.read_bytes() != picture:  # a new date would redo the page
                target.parent.mkdir(exist_ok=True)
                target.write_bytes(picture)


def fingerprint(package: Path = PACKAGE) -> str:
    """A hash of what decides every notebook's outputs: the library, its data and the installed packages."""
    digest = hashlib.sha256(str(sorted({(d.name, d.version) for d in distributions()}, key=str)).encode())
    for path in sorted(package.rglob("*")):
        name = path.relative_to(package)
        if path.is_file() and "__pycache__" not in name.parts and name.parts[0] != "course":
            digest.update(name.as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def checks_fingerprint(package: Path = PACKAGE) -> str:
    """A hash of the code behind the exercises' checks."""
    return hashlib.sha256(b"".join((package / "course" / name).read_bytes() for name in CHECKS)).hexdigest()


def _uses_checks(notebook: NotebookNode) -> bool:
    return any(cell.cell_type == "code" and "qmml_teach.course" in cell.source for cell in notebook.cells)


def _run(path: Path, threads: int) -> tuple[NotebookNode, float]:
    start = time.perf_counter()
    notebook = notebooks.execute(notebooks.read(path), path.parent, CELL_TIMEOUT, threads=threads)
    return notebook, time.perf_counter() - start
