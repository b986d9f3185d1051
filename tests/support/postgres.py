"""A PostgreSQL server of the tests' own, on loopback."""

import glob
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg

from tests.support.server import free_port, needs


class Postgres:
    def __init__(self):
        found = shutil.which("pg_ctl") or max(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), default=None)
        self._pg_ctl = needs(found, "PostgreSQL's server programs (pg_ctl)")
        # It refuses to run as root.
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self._folder, self._port = Path(tempfile.mkdtemp(prefix="toolmend-pg-")), free_port()
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("initdb", "-o", "--username=postgres --auth=trust --encoding=UTF8 --no-sync")
        self.start()

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        self._control("start", "-w", "-l", str(self._folder / "log"), "-o", options)

    def stop(self):
        self._control("stop", "-w", "-m", "immediate")

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        name, server = f"t{uuid4().hex}", f"postgresql://postgres@127.0.0.1:{self._port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _control(self, action, *arguments):
        command = [self._pg_ctl, action, "-s", "-D", str(self._folder / "data"), *arguments]
        subprocess.run(command, check=True, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL)
