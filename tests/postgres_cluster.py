"""A real PostgreSQL server of our own, on loopback, which a test may stop and start."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path


class Cluster:
    @staticmethod
    def programs():
        """The folder of the server's programs, which Debian keeps off the PATH."""
        found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
        return next((Path(each).resolve().parent for each in found if each), None)

    def __enter__(self):
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = tempfile.mkdtemp(prefix="wirevet-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._numbers = itertools.count()
        self._run("initdb", "--auth=trust", "--username=wirevet", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        if Path(self._folder, "data/postmaster.pid").exists():
            return
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @property
    def address(self):
        return f"127.0.0.1:{self._port}"

    def become_standby(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")
        Path(self._folder, "data/standby.signal").touch()
        self.start()

    def new_database(self, encoding="UTF8"):
        import psycopg

        server, name = f"postgresql://wirevet@127.0.0.1:{self._port}", f"db{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING {encoding} TEMPLATE template0")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        # Not subprocess's `user`: that forks, and gRPC's fork handlers may abort the child.
        as_user = ["setpriv", f"--reuid={self._user}"] if self._user else []
        subprocess.run(
            [*as_user, self.programs() / program, *arguments, "--pgdata=data"],
            cwd=self._folder,
            env={"PATH": os.environ["PATH"], "LC_ALL": "C"},
            stdout=subprocess.DEVNULL,
            check=True,
        )
