"""Tells that a file may be only half written. Half a file can be a valid one, with fewer rules."""

import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path

from tool_registry.apps import App


def is_being_written(path: Path) -> bool | None:
    """None if the system won't say: only Linux does, of a local file, and to its owner."""
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        # A read lease is refused while the file is open for writing. A writer that comes meanwhile must not end us.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    finally:
        os.close(descriptor)
    return False


def protections_of(apps: Mapping[str, App]) -> set[str]:
    """What it would be dangerous to lose, each in words."""
    found = set()
    for app in apps.values():
        if app.keys.client_keys:
            found.add(f"the client keys of {app.name}")
        for name, registration in app.tools.items():
            found.add(f"the tool {name} of {app.name}")
            for rule in registration.tool.guards:
                found.add(f"the {'deny ' * rule.denies}rule {rule.name} of {name} in {app.name}")
    return found
