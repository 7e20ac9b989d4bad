"""A PostgreSQL server and a PgBouncer of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

AWKWARD_PASSWORD = "hun/t?e#r:@2@x"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def server():
    """Gives a function from a folder to the URL of a new bank: empty, or a copy of the one at a URL."""
    psycopg = pytest.importorskip("psycopg")
    found = [shutil.which("pg_ctl"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)]
    program = next(filter(None, found), None) or pytest.skip(
        "PostgreSQL is not installed. `.ci/run` installs it."
    )
    user = "nobody" if os.geteuid() == 0 else None
    port = free_port()  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            subprocess.run([program, "-s", "-D", "data", *arguments], cwd=folder, user=user, check=True)

        def new_bank(files, copy_of=None):
            template = urlsplit(copy_of).path[1:] if copy_of else "template1"
            name = f"bank_{uuid.uuid4().hex}"
            with psycopg.connect(
                host="127.0.0.1", port=port, user="tester", dbname="postgres", autocommit=True
            ) as admin:
                admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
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


@contextmanager
def pooler(url):
    """Gives the URL of the same bank behind a PgBouncer in transaction mode, with one server connection.

    Unlike the server, it checks the password. The user `awkward` has the password `AWKWARD_PASSWORD`.
    """
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed. `.ci/run` installs it.")
    user = "nobody" if os.geteuid() == 0 else None
    server_port = urlsplit(url).port
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "users").write_text(f'"tester" "hunter2"\n"awkward" "{AWKWARD_PASSWORD}"\n')
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server_port} user=tester\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        if user:
            for path in (folder, *Path(folder).iterdir()):
                shutil.chown(path, user)
        with subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=folder, user=user) as process:
            try:
                while not _is_listening(port):
                    assert process.poll() is None, "PgBouncer did not start."
                    time.sleep(0.02)
                yield url.replace(f":{server_port}/", f":{port}/")
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
