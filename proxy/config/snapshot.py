"""Tells whether the files of a configuration have changed since they were read.

It compares what `stat` says, through any links. File events miss a ConfigMap's swap of a link, and network disks.
"""

import stat
from dataclasses import dataclass, field
from pathlib import Path

from proxy.config.tool_files import files_in


@dataclass
class Snapshot:
    stamps: dict[Path, object] = field(default_factory=dict)

    def note(self, path: Path) -> Path:
        """Call it before reading the file or folder, so that a write in between counts as a change."""
        self.stamps.setdefault(path, _stamp(path))
        return path

    def retaken(self) -> "Snapshot":
        return Snapshot({path: _stamp(path) for path in self.stamps})


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return [(file, _stamp(file)) for file in files_in(path)]
    except OSError as error:
        return error.errno
    if not stat.S_ISREG(status.st_mode):
        return "a pipe, which can't be read again"
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
