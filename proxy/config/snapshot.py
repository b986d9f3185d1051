"""Tells whether the files of a configuration have changed since they were read.

It compares what `stat` says, through any links. File events miss a ConfigMap's swap of a link, and network disks.
"""

import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from proxy.config.tool_files import files_in


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    changed: int


_Stamps = dict[Path, _Stamp | int | None]
"""Of a file, or of each in a folder. One that can't be read has its error's number, and a pipe has nothing."""


@dataclass
class Snapshot:
    stamps: dict[Path, _Stamps] = field(default_factory=dict)

    def note(self, path: Path) -> Path:
        """Call it before reading the file or folder, so that a write in between counts as a change."""
        self.stamps.setdefault(path, _stamps(path))
        return path

    def retaken(self) -> "Snapshot":
        return Snapshot({path: _stamps(path) for path in self.stamps})

    def changed_since(self, earlier: "Snapshot") -> Iterator[tuple[Path, bool]]:
        """Each file that is new or has changed, and whether it was written in place and not renamed."""
        before = {file: stamp for stamps in earlier.stamps.values() for file, stamp in stamps.items()}
        for stamps in self.stamps.values():
            for file, stamp in stamps.items():
                old = before.get(file)
                if isinstance(stamp, _Stamp) and stamp != old:
                    yield file, isinstance(old, _Stamp) and old.inode == stamp.inode


def _stamps(path: Path) -> _Stamps:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return {file: stamp for listed in files_in(path) for file, stamp in _stamps(listed).items()}
    except OSError as error:
        return {path: error.errno}
    if not stat.S_ISREG(status.st_mode):
        return {path: None}
    return {path: _Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)}
