"""Set the course up in .venv, then run one of its commands.

python run.py lab     work through the course in JupyterLab
python run.py book    build the book
python run.py test    run every test and notebook
python run.py --help  list the other commands
"""

import hashlib
import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
STAMP = VENV / "installed.txt"
OLDEST, NEWEST = (3, 11), (3, 13)  # the Pythons that requirements.txt covers


def set_up() -> None:
    """Install the pinned packages, unless the last complete installation was of the same ones, here."""
    inputs = [(ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml")]
    wanted = hashlib.sha256(b"".join(inputs) + os.fsencode(ROOT)).hexdigest()
    if os.path.exists(PYTHON) and installed() == wanted:
        return
    with one_at_a_time():
        if not has_pip():
            start_afresh()
        if installed() == wanted:  # by the run that we waited for
            return
        # An update happens in place, so that the learner's own packages stay.
        print("Setting up in .venv. This takes a few minutes, once.", flush=True)
        pip = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check"]
        if (ROOT / "wheels").is_dir():
            pip += ["--no-index", "--find-links", "wheels"]
        packages = subprocess.call([*pip, "--prefer-binary", "-r", "requirements.txt"], cwd=ROOT)
        # Also after a failed update, since a folder that has moved must use its own library.
        editable = [*pip, "--no-deps", "--no-build-isolation", "--editable", "."]
        course = 1 if packages and not installed() else subprocess.call(editable, cwd=ROOT)
        if not (packages or course):
            STAMP.write_text(wanted)
        elif installed() and not course:
            print(
                "The update stopped at the error above, so we go on with the packages that you have. What "
                "needs a new one may fail. The next command will try again.",
                flush=True,
            )
        else:
            sys.exit("Set-up stopped at the error above. Mend that, then run the same command again.")


def installed() -> str:
    """What the last complete installation was of, if there was one."""
    return STAMP.read_text() if STAMP.exists() else ""


def has_pip() -> bool:
    """Whether .venv has a Python that starts, and can install."""
    try:
        return subprocess.run([PYTHON, "-I", "-c", "import pip"], capture_output=True).returncode == 0
    except OSError:
        return False


def start_afresh() -> None:
    """Make .venv. Whatever is there has lost its Python, or came from another computer."""
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        sys.exit(
            f"This is Python {sys.version.split()[0]}, and the course needs 3.{OLDEST[1]} to 3.{NEWEST[1]}. "
            f"Install Python 3.{NEWEST[1]} from https://www.python.org/downloads/ and use it to run run.py."
        )
    if subprocess.call([sys.executable, "-m", "venv", "--clear", str(VENV)]):
        sys.exit("Set-up stopped at the error above. Mend that, then run the same command again.")


@contextmanager
def one_at_a_time() -> "Iterator[None]":
    """Wait for any other set-up. SQLite's lock works on every system, and ends with its process."""
    with closing(sqlite3.connect(ROOT / ".venv.lock", timeout=1)) as lock:
        for attempt in count():
            try:
                lock.execute("BEGIN EXCLUSIVE")
                break
            except sqlite3.OperationalError as error:
                if "locked" not in str(error):
                    raise
                if attempt == 0:
                    print("Waiting for another run.py to finish setting up.", flush=True)
        yield


def main(args: "list[str]") -> int:
    set_up()
    if args[:1] == ["test"]:
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *args[1:]], cwd=ROOT)
    process = subprocess.Popen([PYTHON, "-m", "qmml_teach.course", *args])
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:  # the command got Ctrl-C too; JupyterLab asks before it quits
            continue


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
