"""Every name that release 0.1 showed in its docs or its scripts stays importable where it was."""

import pkgutil
from pathlib import Path

from qhw import training

NAMES = (Path(__file__).parent / "fixtures" / "names-0.1.txt").read_text().split()


def exists(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def test_every_released_name_is_still_there():
    need_tensorflow = ("qhw.training.", "qhw.gan.inception") if training.why_unavailable() else ()
    assert [
        name for name in NAMES if not name.startswith(need_tensorflow) and not exists(name)
    ] == []
