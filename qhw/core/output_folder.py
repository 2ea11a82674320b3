"""A folder that qhw fills under names of its own choosing, beside whatever the user keeps there."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from qhw.core.errors import InputError
from qhw.core.files import PathLike, require_other_file, write_atomically

LEDGER = ".qhw-files"
_HEADER = "qhw-files 1"


class OutputFolder:
    """Replaces and removes only files that qhw wrote and nobody has changed since.

    The ledger has a line of SHA-256 and name for each file. It is added before the file is
    written, so a run that is killed leaves nothing of qhw's unlisted.

    Args:
        inputs: The files and folders that the job reads, as for `require_other_file`.
        unlisted: Patterns of files that count as qhw's if there is no ledger, for a folder that
            the caller knows to be from a release that kept none.
    """

    def __init__(
        self, path: PathLike, inputs: Iterable[object] = (), unlisted: Iterable[str] = ()
    ) -> None:
        self.path, self._inputs = Path(path), tuple(inputs)
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{path} is a file. Name a folder for the output.")
        require_other_file(path, *self._inputs)
        self._ledger = self.path / LEDGER
        self._digests: dict[str, set[str]] = defaultdict(set)
        if self._ledger.is_file():
            self._read_ledger()
            return
        for file in (file for pattern in unlisted for file in self.path.glob(pattern)):
            if file.is_file():
                self._digests[file.relative_to(self.path).as_posix()].add(_digest_of(file))

    def require_free(self, names: Iterable[str]) -> None:
        """Refuses, ahead of the work, if writing any of these would lose a file."""
        for name in names:
            file = self.path / name
            require_other_file(file, *self._inputs)
            if file.is_file() and not self._is_ours(name):
                why = "has changed since qhw wrote it" if name in self._digests else "is not qhw's"
                raise InputError(
                    f"{file} {why}, and would be overwritten. Move it, or choose another folder."
                )

    def write(self, name: str, content: str | bytes) -> None:
        """`name` is relative to the folder, with forward slashes."""
        self.require_free([name])
        data = content.encode() if isinstance(content, str) else content
        digest = hashlib.sha256(data).hexdigest()
        self._digests[name].add(digest)
        if self._ledger.is_file():
            self._append(f"\n{digest} {name}")
        else:
            self._write_ledger()
        write_atomically(self.path / name, data)

    def remove_all_but(self, kept: Iterable[str]) -> None:
        """Removes what earlier runs wrote under other names."""
        for name in self._digests.keys() - set(kept):
            if self._is_ours(name):
                require_other_file(self.path / name, *self._inputs)
                (self.path / name).unlink()
            del self._digests[name]
        self._write_ledger()

    def _is_ours(self, name: str) -> bool:
        file = self.path / name
        return file.is_file() and _digest_of(file) in self._digests.get(name, ())

    def _read_ledger(self) -> None:
        header, *lines = self._ledger.read_text("utf-8", errors="replace").split("\n")
        if header.strip() != _HEADER:
            raise InputError(f"{self._ledger} is from a newer qhw, or damaged. Use another folder.")
        for line in lines:
            digest, _, name = line.strip().partition(" ")
            if name and not Path(name).anchor and ".." not in Path(name).parts:
                self._digests[name].add(digest)

    def _write_ledger(self) -> None:
        lines = (f"{digest} {name}" for name, known in self._digests.items() for digest in known)
        write_atomically(self._ledger, "\n".join([_HEADER, *lines]))

    def _append(self, line: str) -> None:
        try:
            with self._ledger.open("a", encoding="utf-8") as file:
                file.write(line)
        except OSError as error:
            raise InputError(f"Cannot write {self._ledger}: {error.strerror}.") from error


def _digest_of(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
