"""Reads the configuration again when asked, or when one of its files has changed."""

from proxy.config.loading import Configuration, reload_configuration
from proxy.config.snapshot import Snapshot
from tool_registry.errors import InvalidDocument


class Reloader:
    """`current` is the last configuration that was good."""

    def __init__(self, configuration: Configuration) -> None:
        self.current = configuration
        self._read = self._seen = configuration.snapshot
        self._is_requested = False

    def request(self) -> None:
        """Safe in a signal handler."""
        self._is_requested = True

    def poll(self) -> Configuration | None:
        """The new configuration, if there is one. Raises InvalidDocument, once, for a bad one."""
        if not self._is_due():
            return None
        self._is_requested = False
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
        self.current = loaded
        return loaded

    def _has_changed(self) -> bool:
        return self._read.retaken() != self._read

    def _is_due(self) -> bool:
        before, self._seen = self._seen, self._read.retaken()
        # Half a file can be a valid one, so a change has to rest from one poll to the next.
        has_settled = self._seen == before
        return self._is_requested or (has_settled and self._seen != self._read)
