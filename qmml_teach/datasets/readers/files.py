"""What both readers need: a file's content within a size limit, and a report of what was wrong in it."""

import logging
import lzma
import math
import zlib
from pathlib import Path

from ase.io.formats import get_compression, open_with_compression
from charset_normalizer import from_bytes

from .record import Refusal

MAX_BYTES = 200_000_000
SHOWN = 5  # problems spelled out in one message


def require_size(name: str, size: int) -> None:
    """Raise if a file, a folder or an archive's content is past `MAX_BYTES`."""
    if size > MAX_BYTES:
        raise Refusal(f"{name} holds more than the limit of {MAX_BYTES / 1e6:g} MB. Read it in parts.")


def suffix_of(path: Path) -> str:
    """The extension in lower case, looking past .gz, .bz2 or .xz."""
    return Path(get_compression(path.name)[0]).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is compressed."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. Check its name, and the folder that you work in.")
    require_size(path.name, path.stat().st_size)
    with open_with_compression(str(path), "rb") as file:
        try:
            data = file.read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise Refusal(f"{path.name} is damaged ({error}). Save or copy it again.") from None
    require_size(path.name, len(data))
    if not data:
        raise Refusal(f"{path.name} is empty. Save or copy it again.")
    return data


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text: in `encoding`, or else in Unicode or Western Windows."""
    candidates = [encoding] if encoding else ["utf_8", "utf_16", "utf_32", "cp1252"]
    # A sample of one byte turns off the letter statistics, by which "Fe₂O₃" does not look like UTF-8.
    text = from_bytes(
        read_bytes(path),
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=candidates,
        preemptive_behaviour=False,
    ).best()
    if text is None:
        raise Refusal(
            f"{path.name} is not text in {', '.join(candidates)}. Save it as UTF-8, or name its code page, "
            "as in encoding='cp1251'."
        )
    return str(text)


def report(problems: list[str], n_good: int, skip_bad: bool) -> None:
    """Raise on any problem. With `skip_bad`, log them instead, provided that something is left."""
    if not problems:
        return
    lines = "\n".join(problems[:SHOWN])
    if len(problems) > SHOWN:
        lines += f"\n... and {len(problems) - SHOWN:,} more."
    if not n_good:
        raise ValueError(f"Nothing could be read.\n{lines}")
    if not skip_bad:
        raise ValueError(f"{lines}\nMend the data, or pass skip_bad=True to read the other {n_good:,}.")
    summary = f"Kept {n_good:,} and skipped {len(problems):,}, all listed in .skipped:\n{lines}"
    logging.getLogger("qmml_teach").warning(summary)
