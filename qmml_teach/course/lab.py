"""The learner's own copy of the course, and JupyterLab on it."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from . import notebooks
from .layout import course_files

SETTINGS = Path(__file__).parent / "lab_settings"


def fill_work(root: Path) -> list[Path]:
    """Copy into work/ each chapter, sheet and page that is not there yet, and return the new files."""
    added = []
    for source in course_files(root):
        target = root / "work" / source.relative_to(root)
        if target.exists() or target.is_symlink():
            continue
        content = source.read_bytes()
        if source.suffix == ".ipynb":
            notebook = notebooks.read(source)
            # The claims hold for the chapter as written. In the learner's copy, changing things is the point.
            notebook.cells = [cell for cell in notebook.cells if "claims" not in notebooks.tags(cell)]
            content = notebooks.as_text(notebook).encode()
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            file.write(content)
        added.append(target)
    return added


def launch(work: Path, browser: bool = True, port: int = 8888) -> None:
    """Run JupyterLab in `work` until it is shut down: on loopback, behind its token, and offline."""
    from jupyterlab.commands import get_app_dir
    from jupyterlab.labapp import LabApp

    script = f"<script>{(SETTINGS / 'save.js').read_text()}</script></body>"
    with TemporaryDirectory() as pages:  # JupyterLab's own, with our script
        for page in Path(get_app_dir(), "static").glob("*.html"):
            Path(pages, page.name).write_bytes(page.read_bytes().replace(b"</body>", script.encode()))
        LabApp.launch_instance(
            [
                f"--ServerApp.root_dir={work}",
                "--ServerApp.ip=127.0.0.1",
                f"--ServerApp.port={port}",
                f"--LabApp.open_browser={browser}",
                "--LabApp.news_url=None",
                "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
                "--LabApp.extension_manager=readonly",
                f"--LabApp.app_settings_dir={SETTINGS}",
                "--LabApp.expose_app_in_browser=True",
                f"--LabApp.templates_dir={pages}",
                *(["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
            ]
        )
