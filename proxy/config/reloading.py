"""Reads the configuration again when asked, or when one of its files has changed."""

from proxy.config.loading import Configuration, reload_configuration
from proxy.config.snapshot import Snapshot
from proxy.config.unfinished import is_being_written, protections_of
from tool_registry.errors import InvalidDocument


class Reloader:
    """`current` is the last configuration that was good."""

    def __init__(self, configuration: Configuration) -> None:
        self.current = configuration
        self._read = self._seen = configuration.snapshot
        self._is_requested = False
        self._is_waiting = False

    def request(self) -> None:
        """Safe in a signal handler."""
        self._is_requested = True

    def poll(self) -> Configuration | None:
        """The new configuration, if there is one. Raises InvalidDocument, once, for a bad one."""
        before, self._seen = self._seen, self._read.retaken()
        # A change has to rest from one poll to the next, so that files which belong together are read together.
        if not self._is_requested and (self._seen != before or self._seen == self._read):
            return None
        changed = dict(self._seen.changed_since(self.current.snapshot))
        writers = {path: is_being_written(path) for path in changed}
        if still_open := [path for path, is_open in writers.items() if is_open]:
            was_told, self._is_waiting = self._is_waiting, True
            if was_told:
                return None
            raise InvalidDocument([(str(still_open[0]), "is still open for writing; it is read once it is closed")])

        was_requested, self._is_requested, self._is_waiting = self._is_requested, False, False
        self._read = Snapshot()
        try:
            loaded = reload_configuration(self.current, self._read)
        except InvalidDocument:
            if self._has_changed():
                return None
            raise
        # A change in mid-read may have mixed old files with new. It also makes a later poll read them again.
        if self._has_changed():
            return None

        doubtful = [path for path, is_in_place in changed.items() if is_in_place and writers[path] is None]
        lost = protections_of(self.current.declared) - protections_of(loaded.declared)
        if doubtful and lost and not was_requested:
            reason = f"may be half written, since {min(lost)} is gone; if that is meant, send SIGHUP"
            raise InvalidDocument([(str(doubtful[0]), reason)])
        self.current = loaded
        return loaded

    def _has_changed(self) -> bool:
        return self._read.retaken() != self._read
