import sys
from types import SimpleNamespace

import pytest

from qmml_teach._support import runtime


@pytest.mark.parametrize(
    ("terminal", "keyboard", "shown"),
    [(True, None, True), (False, None, False), (False, True, True), (True, False, False)],
    ids=["terminal", "log file", "live notebook", "notebook run by a program"],
)
def test_a_bar_is_shown_only_to_someone_watching(monkeypatch, capsys, terminal, keyboard, shown):
    kernel = SimpleNamespace(get_parent=lambda: {"content": {"allow_stdin": keyboard}})
    shell = None if keyboard is None else SimpleNamespace(kernel=kernel)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(runtime, "DELAY", 0)
    assert list(runtime.progress(range(3), "epochs")) == [0, 1, 2]
    assert ("epochs" in capsys.readouterr().err) == shown
