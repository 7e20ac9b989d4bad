"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def server():
    """Gives a function from a folder to the URL of a new, empty bank."""
    psycopg = pytest.importorskip("psycopg")
    found = [shutil.which("pg_ctl"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)]
    program = next(filter(None, found), None) or pytest.skip(
        "PostgreSQL is not installed. `.ci/run` installs it."
    )
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            subprocess.run([program, "-s", "-D", "data", *arguments], cwd=folder, user=user, check=True)

        def new_bank(files):
            name = f"bank_{uuid.uuid4().hex}"
            with psycopg.connect(
                host="127.0.0.1", port=port, user="tester", dbname="postgres", autocommit=True
            ) as admin:
                admin.execute(f"CREATE DATABASE {name}")
            return f"postgresql://tester:hunter2@127.0.0.1:{port}/{name}?files={Path(files).absolute()}"

        control(
            "init",
            "-o",
            "-U tester -A trust -E UTF8 --no-sync --locale-provider=icu --icu-locale=en --locale=C",
        )
        control("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield new_bank
        finally:
            control("stop", "-m", "immediate")
