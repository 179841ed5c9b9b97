"""Which of a folder's tables and reports we wrote. Only those, and only unchanged, are ever replaced or moved."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rai_cli.errors import InputError
from rai_cli.stored.versions import FORMAT, check_format
from rai_cli.system.files import checksum, read_json, to_json, write_text

CHECKSUMS = "checksums.json"


class Ownership:
    def __init__(self, folder: Path, writer: str, presumed: Collection[str] = ()) -> None:
        """`writer` is "run", "report" or "audit". The names `presumed` are its own if the folder has no checksums."""
        self.folder, self.writer = folder, writer
        try:
            check_format(stored := read_json(folder / CHECKSUMS), folder / CHECKSUMS)
            self._sums = {name: list(sums) for name, sums in stored["files"].items() if _is_within(name)}
            self._is_taken = stored["writer"] != writer
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            self._sums = {name: [checksum(folder / name)] for name in presumed if (folder / name).is_file()}
            self._is_taken = (folder / CHECKSUMS).exists() and not presumed

    def is_ours(self, name: str) -> bool:
        return (
            name in self._sums and (self.folder / name).is_file() and checksum(self.folder / name) in self._sums[name]
        )

    def ours(self) -> list[str]:
        return list(filter(self.is_ours, self._sums))

    def check(self, names: Iterable[str]) -> None:
        """Refuses if writing these would lose something of the user's."""
        if self._is_taken:
            raise InputError(f"{self.folder} holds files that no {self.writer} wrote. Choose another folder.")
        for name in names:
            if (self.folder / name).exists() and not self.is_ours(name):
                how = "that was changed since it was written" if name in self._sums else f"that no {self.writer} wrote"
                raise InputError(f"{self.folder} holds a {name} {how}. Rename or delete it, or choose another folder.")

    @contextmanager
    def writing(self, optional: Collection[str] = (), replaces_all: bool = False) -> Iterator[Path]:
        """A scratch folder, whose files take their places if the block ends well and none is in the way.

        An `optional` one gives way to a file of the user's. If it `replaces_all`, our other files are deleted.
        """
        (scratch := self.folder / f".staged.{os.getpid()}.part").mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            names = [path.relative_to(scratch).as_posix() for path in sorted(scratch.rglob("*")) if path.is_file()]
            names = [
                each
                for each in names
                if each not in optional or self.is_ours(each) or not (self.folder / each).exists()
            ]
            self.check(names)
            stale = [name for name in self.ours() if name not in names] if replaces_all else []
            new = {name: [checksum(scratch / name)] for name in names}
            # Until they are all in place, a command that is killed may leave either version.
            self._save(self._sums | {name: [*self._sums.get(name, ()), *sums] for name, sums in new.items()})
            for name in names:
                (self.folder / name).parent.mkdir(exist_ok=True)
                (scratch / name).replace(self.folder / name)
            for name in stale:
                (self.folder / name).unlink()
            self._save({name: sums for name, sums in self._sums.items() if name not in stale} | new)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def move_to(self, folder: Path) -> None:
        moved = Ownership(folder, self.writer)
        moved._save({name: self._sums[name] for name in self.ours()})
        for name in moved._sums:
            (folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).rename(folder / name)
        for within in {(self.folder / name).parent for name in moved._sums} - {self.folder}:
            with suppress(OSError):  # the user may have files in it
                within.rmdir()
        self._save({name: sums for name, sums in self._sums.items() if name not in moved._sums})

    def _save(self, sums: dict[str, list[str]]) -> None:
        self._sums = sums
        write_text(self.folder / CHECKSUMS, to_json({"format": FORMAT, "writer": self.writer, "files": sums}, indent=1))


def _is_within(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts
