"""Running code that may loop, crash or eat the memory. These limits stop accidents; they are no sandbox."""

import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook
from nbgrader.preprocessors import Execute

from .._support.runtime import Event, Family, repeating

MOST_OUTPUT = 20_000_000  # characters from one notebook
MOST_RUNS = 4
TOTAL_TIMEOUTS = 5  # a notebook's time in all, as a multiple of one cell's
# A forgotten "%pip install" must not change the packages on which the rest of the class is graded.
SETTINGS = {"OMP_NUM_THREADS": "1", "PIP_DRY_RUN": "1", "PIP_NO_INDEX": "1"}


@dataclass
class Limits:
    """What one notebook may use. Setting `abort` stops every notebook that runs under these limits."""

    seconds: float = 60  # for each cell
    gigabytes: float = 3
    abort: Event = field(default_factory=Event)


def run(
    sources: list[str], limits: Limits, files: Path | None = None, folder: Path | None = None
) -> tuple[list[NotebookNode], dict[int, str]]:
    """The executed cells, and the reason for each one that had to be stopped.

    They run in `folder`, or else in a new one with a copy of `files`.

    After such a cell the notebook starts afresh without it, so that the other answers still count. If it runs
    out of time or of fresh starts, the remaining cells have no execution count.
    """
    deadline = time.monotonic() + TOTAL_TIMEOUTS * limits.seconds
    stopped: dict[int, str] = {}
    furthest: list[NotebookNode] = []
    for _ in range(MOST_RUNS):
        if limits.abort.is_set():
            raise KeyboardInterrupt
        cells = [new_code_cell("" if k in stopped else source) for k, source in enumerate(sources)]
        client = _Watched(new_notebook(cells=cells), limits, deadline)
        if client.run_in(folder, files):
            return cells, stopped
        cells[client.index].execution_count = None
        if client.index >= max(stopped, default=0):
            furthest = cells
        if time.monotonic() > deadline and stopped and client.index < max(stopped):
            break  # cut short while repeating cells that have already run
        stopped[client.index] = client.reason
        if time.monotonic() > deadline:
            break
    return furthest, stopped


class _Watched(Execute):
    """nbgrader's executor, with a thread that kills the kernel when it passes a limit."""

    def __init__(self, notebook: NotebookNode, limits: Limits, deadline: float) -> None:
        super().__init__(
            timeout=None, kernel_name="python3", shutdown_kernel="immediate", record_timing=False
        )
        self.nb, self.limits, self.deadline = notebook, limits, deadline
        self.log.disabled = True  # the status says what happened
        self.on_cell_execute = self._begin
        self.index, self.began, self.written = 0, 0.0, 0
        self.reason = ""
        self.family: Family | None = None

    def run_in(self, folder: Path | None, files: Path | None) -> bool:
        """Whether the notebook ran to its end."""
        with tempfile.TemporaryDirectory(prefix="qmml-", ignore_cleanup_errors=True) as temporary:
            if not folder:
                (folder := Path(temporary, "work")).mkdir()
            if files:
                shutil.copytree(files, folder / files.name)
            own = dict.fromkeys(["TMPDIR", "TEMP", "TMP", "IPYTHONDIR", "OLDPWD"], temporary)
            env = os.environ | own | SETTINGS | {"PWD": str(folder)}
            try:
                with repeating(self._watch, 0.1):
                    self.execute(
                        cwd=str(folder), env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
                    )
            except DeadKernelError:
                self.reason = self.reason or "kernel died"
                return False
            finally:
                if self.family:
                    self.family.kill()
        return True

    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> Any:
        if msg["msg_type"] not in ("status", "execute_input"):
            self.written += 1000 + len(str(msg["content"]))  # many small messages are a flood too
            if self.written > MOST_OUTPUT:
                return None
        return super().process_message(msg, cell, cell_index)

    def on_cell_executed(self, **kwargs: Any) -> None:
        super().on_cell_executed(**kwargs)
        # After exit() the kernel lives on for a moment, and the next cell would get the blame.
        if any(
            item["source"] == "ask_exit" for item in kwargs["execute_reply"]["content"].get("payload", [])
        ):
            raise DeadKernelError

    def _begin(self, cell: NotebookNode, cell_index: int) -> None:
        if not self.reason:
            self.index, self.began = cell_index, time.monotonic()
        self.family = self.family or Family(self.km.provisioner.pid)

    def _watch(self) -> None:
        if not self.family or self.reason:
            return
        now, limits = time.monotonic(), self.limits
        passed = {
            f"timed out after {limits.seconds:g} s": now > self.began + limits.seconds,
            f"timed out after {TOTAL_TIMEOUTS * limits.seconds:g} s in all": now > self.deadline,
            f"used over {limits.gigabytes:g} GB of memory": self.family.memory() > limits.gigabytes * 1e9,
            "printed too much": self.written > MOST_OUTPUT,
            "interrupted": limits.abort.is_set(),
        }
        if reason := next((reason for reason, over in passed.items() if over), ""):
            self.reason = reason
            self.family.kill()
