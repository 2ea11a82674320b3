import os
import stat
import threading

import pytest

from qhw.core.errors import InputError
from qhw.core.files import require_other_file, write_atomically
from qhw.core.output_folder import LEDGER, OutputFolder


def test_a_write_goes_through_a_link_and_keeps_the_mode(tmp_path):
    real, link = tmp_path / "real.txt", tmp_path / "link.txt"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    write_atomically(link, "new")
    assert link.is_symlink()
    assert real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_write_goes_into_a_pipe(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    write_atomically(pipe, "through")
    reader.join(10)
    assert received == ["through"]
    assert pipe.is_fifo()


@pytest.mark.parametrize("alias", [os.link, os.symlink])
def test_an_input_is_known_under_another_name(tmp_path, alias):
    (tmp_path / "in.csv").write_text("data")
    alias(tmp_path / "in.csv", tmp_path / "out.csv")
    with pytest.raises(InputError, match="is an input"):
        require_other_file(tmp_path / "out.csv", None, "ibm-manila", tmp_path / "in.csv")


def test_results_stay_out_of_an_input_folder(tmp_path):
    with pytest.raises(InputError, match="among the inputs"):
        OutputFolder(tmp_path / "out", inputs=[tmp_path])


def test_a_folder_replaces_its_own_files_only(tmp_path):
    (tmp_path / "mine.tex").write_text("mine")
    OutputFolder(tmp_path).write("tables/a.tex", "first")
    folder = OutputFolder(tmp_path)
    folder.write("tables/a.tex", "second")
    with pytest.raises(InputError, match=r"mine\.tex is not qhw's"):
        folder.write("mine.tex", "lost")
    (tmp_path / "tables/a.tex").write_text("edited")
    with pytest.raises(InputError, match="has changed since"):
        folder.write("tables/a.tex", "third")
    assert (tmp_path / "mine.tex").read_text() == "mine"


def test_stale_files_go_and_all_others_stay(tmp_path):
    folder = OutputFolder(tmp_path)
    for name in ("kept", "stale", "edited"):
        folder.write(name, name)
    (tmp_path / "edited").write_text("by hand")
    (tmp_path / "mine").write_text("mine")
    OutputFolder(tmp_path).remove_all_but(["kept"])
    assert {file.name for file in tmp_path.iterdir()} == {LEDGER, "kept", "edited", "mine"}


def test_a_folder_from_before_the_ledger_is_taken_over(tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("old")
    OutputFolder(tmp_path, unlisted=["*.csv"]).write("a.csv", "new")
    OutputFolder(tmp_path).write("b.csv", "new")
    assert (tmp_path / "b.csv").read_text() == "new"
