import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from support import missing

# Where scripts/install-programs.sh puts it. PostgreSQL's user may not be able to read the project's folder.
PGVECTOR = Path(tempfile.gettempdir()) / "formside-pgvector"


class Postgres:
    """A cluster of its own, reached through a socket in its folder."""

    def __init__(self, fsync="off", with_pgvector=False):
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *filter(None, [shutil.which("initdb")])]
        if with_pgvector and not (found := list(PGVECTOR.glob("bin/initdb"))):
            missing("pgvector")
        if not found:
            missing("PostgreSQL")
        self.programs = Path(found[0]).parent
        self.folder = Path(tempfile.mkdtemp(prefix="formside-pg-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "-U", "formside", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
        self.run("pg_ctl", "start", "-l", "log", "-o", f"-k {self.folder} -c listen_addresses= -c fsync={fsync}")

    def crash_and_restart(self):
        self.run("pg_ctl", "restart", "-l", "log", "-m", "immediate")

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(host=str(self.folder), user="formside", dbname="postgres", autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        return f"postgresql://formside@/{name}?host={self.folder}"

    def stop(self):
        self.run("pg_ctl", "stop", "-m", "immediate")
        shutil.rmtree(self.folder)
