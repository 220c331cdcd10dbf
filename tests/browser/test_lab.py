"""The course's own JupyterLab, in Chromium."""

import re
import subprocess
import sys

import nbformat


def test_an_answer_survives_shutting_down(browser, tmp_path):
    nbformat.write(
        nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell("")],
            metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        ),
        tmp_path / "sheet.ipynb",
    )
    code = "import sys; from qmml_teach.course.lab import launch; launch(sys.argv[1], browser=False)"
    with subprocess.Popen(
        [sys.executable, "-c", code, str(tmp_path)], stderr=subprocess.PIPE, text=True
    ) as lab:
        page = browser.new_page()
        try:
            address = next(
                found
                for line in lab.stderr
                if (found := re.search(r"(http://127\S+/lab)(\?token=\w+)", line))
            )
            page.goto(f"{address[1]}/tree/sheet.ipynb{address[2]}", timeout=90_000)
            page.locator(".jp-Notebook .cm-content").click(timeout=90_000)
            page.keyboard.type("answer = 42")
            page.keyboard.press("Shift+Enter")
            for item in (
                ".lm-MenuBar-item:has-text('File')",
                "[data-command='filemenu:shutdown']",
                ".jp-Dialog .jp-mod-accept",
            ):
                page.locator(item).click()
            lab.communicate(timeout=60)
        finally:
            page.close()
            lab.kill()
    assert nbformat.read(tmp_path / "sheet.ipynb", 4).cells[0].source == "answer = 42"
