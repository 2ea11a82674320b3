import io
import re
import sys
import threading
import time

import pytest

from qhw.core import progress
from qhw.core.progress import Waiting, quiet, ticking


class Stream(io.StringIO):
    def __init__(self, terminal=False):
        super().__init__()
        self.isatty = lambda: terminal

    def until(self, text):
        for _ in range(2000):
            if text in self.getvalue():
                return
            time.sleep(0.005)
        pytest.fail(f"{text!r} is not in {self.getvalue()!r}")


@pytest.fixture
def listen(monkeypatch):
    def listen(patience=0.01, **options):
        monkeypatch.setattr(progress, "PATIENCE", patience)
        monkeypatch.setattr(sys, "stderr", Stream(**options))
        return sys.stderr

    return listen


def test_a_quick_job_says_nothing_and_leaves_no_thread(listen):
    log, threads = listen(patience=100), threading.active_count()
    with Waiting("working", 1):
        list(ticking(range(9)))
    assert (log.getvalue(), threading.active_count()) == ("", threads)


def test_a_log_gets_whole_lines_in_which_loops_nest(listen):
    log = listen()
    with Waiting("working", 0.1):
        for outer in ticking("ab", [1, 3]):
            with Waiting("a part", 0.1):
                for inner in ticking(range(3)):
                    if (outer, inner) == ("b", 2):
                        log.until("75% done")
    assert re.fullmatch(r"(qhw: working, [^\r\n]*\n)+qhw: working, done in \d+ s\n", log.getvalue())


def test_a_terminal_gets_one_line_that_is_wiped_even_after_a_failure(listen):
    terminal = listen(terminal=True)
    with pytest.raises(KeyboardInterrupt), Waiting("working", 0.1):
        terminal.until("so far")
        raise KeyboardInterrupt
    assert re.fullmatch(r"(\rqhw: [^\r\n]*)+\r +\r", terminal.getvalue())


def test_a_job_that_was_underestimated_speaks_too(listen):
    log = listen()
    with Waiting("working", 0):
        time.sleep(0.06)
        progress.tick()
        log.until("so far")


def test_a_long_job_is_announced_before_it_starts(listen):
    log = listen(patience=3)
    with Waiting("working", 600):
        assert log.getvalue() == "qhw: working, about 10 min left\n"


def test_a_caller_with_its_own_progress_hears_nothing(listen):
    log = listen()
    with quiet(), Waiting("working", 600):
        list(ticking(range(9)))
    assert log.getvalue() == ""
