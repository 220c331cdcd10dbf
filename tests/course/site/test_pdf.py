"""Joining the site's pages for print."""

import shutil
from importlib.metadata import distribution

import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from qmml_teach.course.cli import app
from qmml_teach.course.site.pdf import BROWSERS, find_browser, join, write

FRAMES = "".join(f'<img src="data:{k}" style="display:none">' for k in range(10))
FORMULA = r'<span class="math notranslate nohighlight">\(\sigma\)</span>'
PAGES = {
    "book/index.html": ("day01/index.html", '<h1>Book</h1><a href="day01/index.html#top">on</a>'),
    "book/teaching/day01.html": ("", f'<section class="mathjax_ignore"><h1>Guide</h1>{FORMULA}</section>'),
    "book/day01/index.html": (
        "../teaching/day01.html",
        '<h1 id="top">Day</h1><a href="../index.html">back</a><img src="../../_images/a.png">'
        '<details>answer</details><details class="hide">plotting</details>'
        f'<div class="slider">{FRAMES}</div>',
    ),
}


@pytest.fixture
def site(tmp_path):
    site = tmp_path / "html"
    for name, (following, body) in PAGES.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        link = f'<link rel="next" href="{following}">' if following else ""
        (site / name).write_text(f'{link}<article class="bd-article">{body}</article>')
    return site


def test_pages_are_joined_in_order_with_working_links(site):
    for day, titles in (None, ["Book", "Day", "Guide"]), ("day01", ["Day"]):
        page = BeautifulSoup(join(site, day, {}), "html.parser")
        assert [title.text for title in page.select(".page h1")] == titles
        assert all(page.find(id=link["href"][1:]) for link in page.select("a"))
        assert [image["src"] for image in page.select("img")] == [
            "html/_images/a.png",
            *(f"data:{k}" for k in (0, 3, 6, 9)),
        ]
        assert [folded.text for folded in page.select("details[open]")] == ["answer"]


@pytest.mark.skipif(not any(map(shutil.which, BROWSERS)), reason="needs Chromium, Chrome or Edge")
def test_the_print_has_drawn_formulas_and_page_numbers(site, tmp_path):
    mathjax = distribution("sphinx-mathjax-offline").locate_file("sphinx-mathjax-offline/static/mathjax")
    shutil.copytree(mathjax, site / "_static/mathjax")
    write(site, tmp_path / "book.pdf", find_browser())
    assert b"MathJax_Math-Italic" in (tmp_path / "book.pdf").read_bytes()  # a font that raw TeX would not use
    contents = BeautifulSoup((tmp_path / "print.html").read_text(encoding="utf-8"), "html.parser").nav
    assert [line.text for line in contents.select("p")] == ["Day3", "Guide4"]


def test_a_missing_browser_is_named_before_anything_is_built():
    result = CliRunner().invoke(app, ["pdf", "--browser", "no-such-program"])
    assert (
        result.exit_code == 2
        and "There is no no-such-program" in result.output
        and "apt install" in result.output
    )
