import sys
import threading
import time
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


def test_one_worker_starts_no_pool(monkeypatch):
    monkeypatch.setattr(runtime, "ThreadPoolExecutor", None)
    monkeypatch.setattr(runtime, "cores", lambda: 1)
    assert runtime.in_threads(abs, [-1, -2]) == [1, 2]


def test_one_job_at_a_time_still_runs_outside_the_main_thread():
    with runtime.jobs(lambda x: 1 / x and threading.current_thread(), [0, 2], workers=1) as finished:
        jobs = dict(finished)
    assert jobs[2].result() is not threading.main_thread()
    assert isinstance(jobs[0].exception(), ZeroDivisionError)


def test_ctrl_c_stops_the_jobs():
    abort, started = runtime.Event(), []

    def work(item):
        started.append(item)
        return item and abort.wait(10) and time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt), runtime.jobs(work, range(500), 2, abort) as finished:
        next(finished)
        raise KeyboardInterrupt
    assert abort.is_set() and len(started) < 500


@pytest.mark.parametrize(
    ("own", "folder", "limit", "used", "cache"),
    [
        ("0::/", "", "memory.max", "memory.current", "inactive_file"),
        ("0::/job/step", "job", "memory.max", "memory.current", "inactive_file"),
        (
            "4:memory:/docker/1",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
def test_free_memory_honours_a_container(tmp_path, monkeypatch, own, folder, limit, used, cache):
    (group := tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / "own").write_text(own + "\n")
    monkeypatch.setattr(runtime, "CGROUPS", tmp_path)
    monkeypatch.setattr(runtime, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=9000))
    for name, text in {limit: "2000\n", used: "700\n", "memory.stat": f"anon 1\n{cache} 200\n"}.items():
        (group / name).write_text(text)
    assert runtime.free_memory() == 1500
    (group / limit).write_text("max\n")
    assert runtime.free_memory() == 9000
