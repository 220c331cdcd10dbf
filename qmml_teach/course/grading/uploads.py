"""Who handed in which files, in a folder or a zip. Nothing is ever unpacked to disk."""

import os
import re
import stat
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..layout import STUDIES, CourseError
from . import platforms

LARGEST = 20_000_000  # bytes in one notebook
CLUTTER = re.compile(r"__MACOSX|\._.*|\.DS_Store|\.ipynb_checkpoints|\.git|Thumbs\.db|desktop\.ini")
# Words that people add to a name.
VERSION = rf"day ?\d+|(case.?)?{STUDIES}|(?<![a-z])(final|draft|late|new|old|copy|v\d+)(?![a-z])"
COPY_SUFFIX = re.compile(r"( ?\(\d\)|-Copy\d+)$")


@dataclass
class Upload:
    """One file, or an empty folder. `refusal` says why it must not be opened."""

    path: str
    open: Callable[[], IO[Any]] | None
    refusal: str = ""
    order: int = 0  # the platform's word on which of a student's files came later

    def read(self, suffix: str = ".ipynb") -> bytes:
        """The content, or a ValueError that says why not."""
        if self.refusal or not self.open:
            raise ValueError(self.refusal or "an empty folder")
        if not self.path.lower().endswith(suffix):
            raise ValueError(f"not an {suffix} file")
        try:
            with self.open() as file:
                content = file.read(LARGEST + 1)
        except Exception as error:  # each of a zip's compression methods has its own kind
            raise ValueError(f"unreadable ({type(error).__name__})") from error
        if len(content) > LARGEST:
            raise ValueError(f"too large (over {LARGEST // 10**6} MB)")
        return content


@contextmanager
def by_student(source: Path, assignment: str) -> Iterator[dict[str, list[Upload]]]:
    """Each student's uploads, in order of name. They can be read until the block ends."""
    if source.is_dir():
        yield _group(list(_in_folder(source, source)), assignment, source)
        return
    try:
        try:  # macOS and Linux write UTF-8 names without saying so
            archive = zipfile.ZipFile(source, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(source)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise CourseError(f"{source} is neither a folder nor a sound zip file: {error}") from error
    with archive:
        yield _group(list(_in_zip(archive)), assignment, source)


def _in_folder(folder: Path, top: Path) -> Iterator[Upload]:
    for path in folder.iterdir():
        if CLUTTER.fullmatch(path.name):
            continue
        name = os.fsencode(path.relative_to(top).as_posix()).decode(errors="replace")
        try:
            info = path.lstat()
            if stat.S_ISDIR(info.st_mode):
                yield from list(_in_folder(path, top)) or [Upload(f"{name}/", None)]
            else:
                refusal = "" if stat.S_ISREG(info.st_mode) else "a link or device, not a file"
                yield Upload(name, partial(path.open, "rb"), refusal)
        except OSError as error:
            yield Upload(name, None, f"unreadable ({error.strerror})")


def _in_zip(archive: zipfile.ZipFile) -> Iterator[Upload]:
    names = [member.filename.replace("\\", "/") for member in archive.infolist()]
    parents = {f"{parent}/" for name in names for parent in PurePosixPath(name).parents}
    for name, member in zip(names, archive.infolist()):
        if name in parents or any(map(CLUTTER.fullmatch, name.split("/"))):
            continue
        refusal = ""
        if re.search(r"^/|^[A-Za-z]:/|(^|/)\.\.(/|$)", name):
            refusal = "its path points outside the folder"
        elif stat.S_ISLNK(member.external_attr >> 16):
            refusal = "a link or device, not a file"
        opener = None if name.endswith("/") else partial(archive.open, member)
        yield Upload(name, opener, refusal)


def _group(uploads: list[Upload], assignment: str, source: Path) -> dict[str, list[Upload]]:
    # A path's first part names the student. The last is the file's name, or "" for an empty folder.
    paths = [
        [part for part in upload.path.lstrip("/").split("/") if part not in (".", "..")] for upload in uploads
    ]
    for parts in paths:  # whatever folders stand round it, a platform's name says whose the file is
        origins = map(platforms.origin, parts)
        del parts[: next((k for k, one in enumerate(origins) if one and one.platform != "canvas"), 0)]
    sound = [parts for parts, upload in zip(paths, uploads) if not upload.refusal]
    while wrapper := _wrapper(sound, assignment):
        for parts in paths:
            if len(parts) > 1 and parts[0] == wrapper:
                del parts[0]
    named = platforms.students((parts[0] for parts in paths if parts), map(_receipt, uploads))
    students: dict[str, list[Upload]] = {}
    for parts, upload in zip(paths, uploads):
        if parts and parts[0] in named:
            name, upload.order = named[parts[0]]
            students.setdefault(name, []).append(upload)
        elif parts != ["index.html"]:  # a platform's own list
            name = unicodedata.normalize("NFC", (parts or [upload.path])[0])
            students.setdefault(name if len(parts) > 1 else PurePosixPath(name).stem, []).append(upload)
    numbered = {name for name, _ in named.values()}
    for name in sorted(students.keys() - numbered):  # "ada (1)" is a second file only if there is a first
        if (first := COPY_SUFFIX.sub("", name)) != name and first in students:
            students[first] += students.pop(name)
    if not students:
        raise CourseError(f"There are no submissions in {source}.")
    return dict(sorted(students.items(), key=lambda item: (item[0].casefold(), item[0])))


def _wrapper(paths: list[list[str]], assignment: str) -> str:
    """The name of a folder that holds the whole class, or ""."""
    if not paths or any(len(parts) < 2 or parts[0] != paths[0][0] for parts in paths):
        return ""
    top = paths[0][0]
    if len(paths) == 1:
        return top if not platforms.origin(top) and any(map(platforms.origin, paths[0])) else ""
    # One student's folder holds the sheet itself, and no notebook but copies of it.
    found = {COPY_SUFFIX.sub("", "/".join(parts[1:])[:-6]) for parts in paths if parts[-1].endswith(".ipynb")}
    one_student = platforms.origin(top) or (found and not any(_bare(name, assignment) for name in found))
    return "" if one_student else top


def _receipt(upload: Upload) -> str:
    with suppress(ValueError):
        if re.search(r"_attempt_[\d-]+\.txt$", upload.path):
            return upload.read(".txt").decode(errors="replace")
    return ""


def namesakes(students: Iterable[str], assignment: str) -> set[str]:
    """The names that may be one student's: ann_day07 and Ann-final, or two names with one number."""
    known = {}
    for student in students:
        name, number = platforms.name_and_number(student)
        known[student] = _bare(name, assignment), number

    def alike(one: tuple[str, str], other: tuple[str, str]) -> bool:
        return one[1] == other[1] if one[1] and other[1] else one[0] == other[0]

    return {name for a, b in combinations(known, 2) if alike(known[a], known[b]) for name in (a, b)}


def _bare(name: str, assignment: str) -> str:
    """What is left of a name without the sheet's own, and without words such as "final"."""
    return re.sub(rf"{re.escape(assignment.casefold())}|{VERSION}|[\W_]", "", name.casefold())
