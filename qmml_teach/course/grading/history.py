"""An assignment's tables in a folder: the decisions that they store, and those typed into them since.

Each record names the tables that it follows, and holds all that was read from them. So no date is needed.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from ..layout import CourseError
from . import edits, gradebook
from .decisions import Decisions, Value, about, apply
from .gradebook import Gradebook

Books = dict[Path, Gradebook]


class Edit(NamedTuple):
    """A cell that has changed since it was written, or last read."""

    cell: edits.Cell
    book: Gradebook
    name: str  # under which a record remembers the cell


def in_folders(*folders: Path) -> Books:
    """All the grades there, of any assignment."""
    distinct = {folder.resolve(): folder for folder in folders}.values()
    records = sorted(path for folder in distinct for path in folder.glob("*-record.json"))
    paths = [path.with_name(path.name.removesuffix("-record.json") + ".csv") for path in records]
    return {path: gradebook.read(path) for path in paths if not path.name.startswith("._")}  # macOS's


def belonging(books: Books, *known: Gradebook) -> Books:
    """Those of the same assignment as the `known`, and those that follow or precede them."""
    same = [book for book in books.values() if any(_is_same(book, other) for other in known)]
    ids = {name for book in [*known, *same] for name in [book.id, *book.earlier]}
    found = {path: book for path, book in books.items() if ids & {book.id, *book.earlier}}
    for name, count in Counter(book.id for book in found.values()).items():
        if count > 1:
            twins = " and ".join(str(path) for path, book in found.items() if book.id == name)
            raise CourseError(f"{twins} are copies of one table. Work in a folder that holds only one.")
    return found


def _is_same(one: Gradebook, other: Gradebook) -> bool:
    wordings = {one.questions, other.questions} - {""}  # earlier releases did not store them
    return (one.assignment, one.titles) == (other.assignment, other.titles) and len(wordings) < 2


def resembles(one: Gradebook, other: Gradebook) -> bool:
    """Whether two assignments may be one, which was reworded or renamed."""
    shared = one.assignment == other.assignment and one.titles.items() & other.titles.items()
    return bool(shared) or one.questions == other.questions


def latest(books: Books) -> Books:
    """Those that no other follows. There is one, unless some are from earlier releases or other folders."""
    followed = {name for book in books.values() for name in book.earlier}
    return {path: book for path, book in books.items() if book.id not in followed}


def following(books: Books, book: Gradebook, said: list[str]) -> Gradebook:
    """`book` as a new table that follows `books`, with all their decisions. `said` gets each new one."""
    earlier = sorted({name for other in books.values() for name in [other.id, *other.earlier]})
    book = replace(book, decisions={}, seen={}, id=uuid4().hex, earlier=earlier, format=gradebook.FORMAT)
    for other in latest(books).values():
        book.seen |= other.seen
    stored, changed, new = _stored(books), _changed(books, book.seen, said), []
    for what in stored | changed:
        typed = [edit for edit in changed[what] if not _is_undone(edit.cell)]
        book.decisions[what] = value = _agreed(what, _last(typed) or stored[what])
        if not typed:
            _require_kept(changed[what], value, book.seen)
        if value not in (stored[what] or [None]):
            new += [edit for edit in typed if edit.cell.meant == value]
        book.seen |= {edit.name: [edit.cell.typed, edit.cell.meant] for edit in changed[what]}
    _require_effect(new, book.decisions)
    for cell, _, _ in new:
        if cell.row.has("score") or stored[cell.about]:  # first marks are too many to repeat
            said.append(f"Read {cell.place}. {cell.about} is {_in_words(cell.meant)}.")
    return book


def _stored(books: Books) -> dict[str, dict[Value, str]]:
    """For each decision, its values in the latest records, and a table that has each."""
    stored: dict[str, dict[Value, str]] = defaultdict(dict)
    for path, book in latest(books).items():
        for what, value in book.decisions.items():
            stored[what][value] = str(path)
    return stored


def _changed(books: Books, seen: dict[str, list[Value]], said: list[str]) -> dict[str, list[Edit]]:
    """For each decision, the cells that hold something else than when they were written or last read."""
    changed = defaultdict(list)
    for path, book in books.items():
        marks = gradebook.companion(path, "marks.csv")
        in_table = edits.in_table(book, path) if path.exists() else []
        in_list = edits.in_list(book, marks, said) if marks.exists() else []
        for cell in [*in_table, *in_list]:
            name = f"{book.id} {cell.column} {cell.about}"
            if cell.typed != seen.get(name, [cell.shown])[0]:
                changed[cell.about].append(Edit(cell, book, name))
    return changed


def _is_undone(cell: edits.Cell) -> bool:
    """Whether a number that we have read is gone again, as it is when an old copy is saved over a table."""
    return cell.typed == cell.shown and cell.column not in ("comment", "status")


def _last(typed: list[Edit]) -> dict[Value, str]:
    """The values and their places. Old tables have no order, but an edit shows which value it replaced."""
    places = {edit.cell.meant: edit.cell.place for edit in typed}
    left = Counter(edit.cell.meant for edit in typed)
    for edit in typed:
        if edit.book.is_old and (old := edit.book.decisions.get(edit.cell.about)) != edit.cell.meant:
            left[old] -= 1
    last = [value for value in places if left[value] > 0] or [value for value in places if value is None]
    return {value: places[value] for value in last or places}


def _agreed(what: str, claims: dict[Value, str]) -> Value:
    if len(claims) > 1:
        both = "".join(f"\n  {place}: {_in_words(value)}" for value, place in claims.items())
        raise CourseError(f"There are different decisions for {what}. Type the right one in each:{both}")
    return next(iter(claims), None)


def _require_kept(undone: list[Edit], value: Value, seen: dict[str, list[Value]]) -> None:
    for edit in undone:
        typed, meant = seen[edit.name]
        if value is not None and meant == value:
            raise CourseError(
                f"{edit.cell.place} no longer has the {_in_words(typed)} that was read from it. To keep that "
                "decision, type it there again. To withdraw it, empty its cell in your latest table."
            )


def _require_effect(new: list[Edit], decisions: Decisions) -> None:
    """Refuse a number that a score, or an exercise's points, set by hand would hide."""
    for cell, book, _ in new:
        result = next(one for one in book.results if cell.about.startswith(about("", one)))
        if cell.column in ("comment", "status") or cell.about == about("score", result):
            continue
        grade = apply(decisions, result, book.worth)
        marked = [item for item in grade.exercises if cell.about == about("mark", grade, item)]
        hidden = any(item.points != replace(item, by_hand=None).points for item in marked)
        if hidden or grade.score != grade.tally:
            raise CourseError(
                f"{cell.place} would change nothing: {grade.student} has {'; '.join(grade.decided)}. "
                "Empty the cell that is set by hand, in your latest table, or take this change back."
            )


def _in_words(value: Value) -> str:
    return "not set" if value is None else repr(value) if isinstance(value, str) else f"{value:g}"
