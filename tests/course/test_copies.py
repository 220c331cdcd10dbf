"""The course is corrected, and the learner's copy follows without losing anything."""

import random
import shutil
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from qmml_teach.course import notebooks, sheets
from qmml_teach.course.copies import record
from qmml_teach.course.copies.refreshing import refresh
from qmml_teach.course.editions import for_lab
from qmml_teach.course.lab import fill_work

STORED = Path(__file__).parent / "format1"
SHEET, CHAPTER, PAGE = (
    "exercises/day00.ipynb",
    "book/day00/02-a-first-prediction.ipynb",
    "book/day00/index.md",
)


@contextmanager
def editing(path):
    notebook = notebooks.read(path)
    yield notebook.cells
    path.write_text(notebooks.as_text(notebook), encoding="utf-8")


def texts(path):
    return [cell.source for cell in notebooks.read(path).cells]


def test_a_second_start_changes_nothing_and_restores_what_is_missing(small_course):
    work = small_course / "work"
    assert {SHEET, CHAPTER} <= set(fill_work(small_course).added)
    for name in CHAPTER, "solutions/day00.ipynb":
        assert not any(
            for_lab.LEFT_OUT & set(notebooks.tags(cell)) for cell in notebooks.read(work / name).cells
        )
    (work / SHEET).write_text("my answers")
    (work / CHAPTER).unlink()
    changes = fill_work(small_course)
    assert changes.summary() == "1 files added" and not changes.outdated and not changes.backups
    assert (work / SHEET).read_text() == "my answers"


def test_untouched_files_follow_the_course_and_an_edited_chapter_stays(small_course):
    work, other = small_course / "work", "book/day00/01-your-notebook.ipynb"
    fill_work(small_course)
    with editing(work / CHAPTER) as cells:  # only run, down to the empty cell that Jupyter adds
        cells[1].outputs = [new_output("stream", text="ran")]
        cells.append(new_code_cell(""))
    with editing(work / other) as cells:
        cells[1].source = "6 * 104"
    before = {name: (work / name).read_bytes() for name in (CHAPTER, other)}
    for name in CHAPTER, other:
        with editing(small_course / name) as cells:
            cells[0].source += " Corrected."
    (small_course / "book/day01/03-collections.ipynb").unlink()
    changes = fill_work(small_course)
    assert texts(work / CHAPTER)[0].endswith("Corrected.") and (work / other).read_bytes() == before[other]
    assert (changes.backups / CHAPTER).read_bytes() == before[CHAPTER]
    assert (
        changes.removed == ["book/day01/03-collections.ipynb"]
        and (changes.backups / changes.removed[0]).exists()
    )
    assert changes.outdated == fill_work(small_course).outdated == [other]
    assert other in (work / "welcome.md").read_text(encoding="utf-8")


def test_a_sheet_gets_new_statements_and_checks_around_the_answers(small_course):
    mine = small_course / "work" / SHEET
    fill_work(small_course)
    with editing(mine) as cells:
        cells[1].source += "\nimport math"
        cells[3].source = "printed_now = 8"
        cells[5].source += "\n\nA note of mine."
        cells.insert(4, new_code_cell("printed_after_restart = 6"))
    with editing(small_course / "solutions/day00.ipynb") as cells:
        cells[1].source += "\nimport this"
        cells[2].source += "\n\nClearer now."
        cells[4].source = cells[4].source.replace("check(tests)", "# stricter\ncheck(tests)")
        cells.append(new_markdown_cell("## Exercise 0.3: New"))
    sheets.write_sheets(small_course)
    assert SHEET in fill_work(small_course).refreshed
    _, my_set_up, set_up, statement, answer, own, check, noted, *_, last = texts(mine)
    assert my_set_up.endswith("import math") and set_up.endswith("import this")
    assert "Clearer now." in statement and "stricter" in sheets.unpacked(check) and "0.3: New" in last
    assert (answer, own) == ("printed_now = 8", "printed_after_restart = 6") and noted.endswith("of mine.")
    nbformat.validate(notebooks.read(mine))
    assert not fill_work(small_course).refreshed


def test_a_correction_returns_after_an_old_tab_has_saved_over_it(small_course):
    work, other = small_course / "work", "book/day00/01-your-notebook.ipynb"
    fill_work(small_course)
    tabs = {name: (work / name).read_bytes() for name in (SHEET, CHAPTER, other)}
    for name in tabs:
        with editing(small_course / name) as cells:
            cells[1].source += "\n# corrected"
            cells.append(new_markdown_cell("New."))
    fill_work(small_course)
    for name, content in tabs.items():
        (work / name).write_bytes(content)
    for name in SHEET, other:
        with editing(work / name) as cells:
            cells[1].source += "\n# mine"
    changes = fill_work(small_course)
    _, my_set_up, set_up, *_, last = texts(work / SHEET)
    assert my_set_up.endswith("# mine") and set_up.endswith("# corrected") and last == "New."
    assert texts(work / CHAPTER)[1].endswith("# corrected")
    assert changes.outdated == [other] and texts(work / other)[1].endswith("# mine")
    assert not fill_work(small_course).refreshed


def test_a_sheet_of_the_second_release_keeps_its_answer_and_is_updated_once(small_course):
    work, stored = small_course / "work", STORED.with_name("release020")
    (work / SHEET).parent.mkdir(parents=True)
    shutil.copy(stored / "record.json", work / record.FILE)
    for _ in "the update", "a tab that was open before it":
        shutil.copy(stored / "day00-sheet.json", work / SHEET)
        assert fill_work(small_course).refreshed == [SHEET] and not fill_work(small_course).refreshed
        expected = [cell.source for cell in notebooks.parse(for_lab.files(small_course)[SHEET]).cells]
        expected[3] = "printed_now, printed_after_restart = 8, 6"
        assert texts(work / SHEET) == expected


@pytest.mark.parametrize("seed", range(12))
def test_nothing_that_was_typed_is_lost(small_course, seed):
    rng, mine, typed = random.Random(seed), small_course / "work/exercises/day01.ipynb", []
    fill_work(small_course)
    for update in range(2):
        with editing(mine) as cells:
            for k in range(12):
                cell, mark = rng.choice([c for c in cells if not sheets.is_check(c)]), f"# mine {update} {k}."
                if k % 3 == 0:  # pasted, with its metadata
                    cells.insert(
                        rng.randrange(len(cells)), cell := nbformat.from_dict(cell | {"id": f"c{update}{k}"})
                    )
                elif k % 3 == 1:
                    cells.insert(rng.randrange(len(cells)), cell := new_code_cell())
                cell.source += f"\n{mark}"
                typed.append(mark)
        with editing(small_course / "exercises/day01.ipynb") as cells:
            del cells[rng.randrange(1, len(cells))]
            for cell in rng.sample(cells, 15):
                cell.source += f"\n# corrected {update}"
        fill_work(small_course)
        assert not [mark for mark in typed if mark not in "".join(texts(mine))]
        ids = [cell.id for cell in notebooks.read(mine).cells]
        assert len(ids) == len(set(ids))


@pytest.mark.parametrize("by", ["lab", "start"])
def test_a_copy_from_the_first_release_is_brought_up_to_date(small_course, by):
    work, files = small_course / "work", for_lab.files(small_course)
    for stored, name in ("sheet.json", SHEET), ("chapter.json", CHAPTER), ("index.txt", PAGE):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(STORED / f"day00-{stored}", work / name)
    with editing(work / CHAPTER) as cells:
        cells[:] = cells[:-1] if by == "lab" else cells
    with editing(work / SHEET) as cells:
        cells[3].source = "printed_now, printed_after_restart = 8, 6"
    changes = refresh(work, files, authored=by == "start")
    assert sorted(changes.refreshed) == [CHAPTER, PAGE, SHEET] and not changes.edited
    expected = [cell.source for cell in notebooks.parse(files[SHEET]).cells]
    expected[3] = "printed_now, printed_after_restart = 8, 6"
    assert texts(work / SHEET) == expected and (work / CHAPTER).read_bytes() == files[CHAPTER]


def test_an_authors_own_sheet_is_left_alone(tmp_path):
    files = {name: (STORED / "day00-sheet.json").read_bytes() for name in (SHEET, "solutions/day00.ipynb")}
    refresh(tmp_path, files, authored=True)
    for name in files:
        with editing(tmp_path / name) as cells:
            cells[4].source = "my own check"
    refresh(
        tmp_path,
        {name: text.replace(b"Warm", b"W").replace(b"Day 0", b"D") for name, text in files.items()},
        True,
    )
    assert texts(tmp_path / SHEET)[4] == "my own check"


def test_a_lost_record_or_a_page_of_the_learners_loses_nothing(small_course):
    work = small_course / "work"
    fill_work(small_course)
    (work / record.FILE).write_text("{")
    for name in PAGE, "welcome.md":
        (work / name).write_text("mine")
    changes = fill_work(small_course)
    assert (work / PAGE).read_text() == (changes.backups / "welcome.md").read_text() == "mine"
