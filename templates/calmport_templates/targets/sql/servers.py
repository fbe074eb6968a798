"""Private PostgreSQL and Spark servers. Each starts on first use and stops with the process."""

import atexit
import os
import shutil
import signal
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

from calmport_templates.toolchains import ToolchainError, find, library, run

_START_SECONDS = 60


def postgres() -> Any:
    """A new connection."""
    psycopg = library("a PostgreSQL query needs a driver", "psycopg", "'psycopg[binary]'")
    folder, server = _postgres_server()
    deadline = time.monotonic() + _START_SECONDS
    # Every setting is given, so that no PG* variable can lead to another server.
    address = {"host": str(folder), "hostaddr": "", "port": 5432, "dbname": "postgres"}
    while True:
        try:
            return psycopg.connect(**address, user="calmport", client_encoding="UTF8")
        except psycopg.OperationalError as error:
            if server.poll() is not None or time.monotonic() > deadline:
                log = (folder / "log").read_text(errors="replace")
                raise ToolchainError(f"PostgreSQL did not start: {log[-500:] or error}") from None
            time.sleep(0.05)


@cache
def _postgres_server() -> tuple[Path, subprocess.Popen[bytes]]:
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), reverse=True)
    initdb = Path(find("a PostgreSQL query needs the server", "initdb", *debian)).resolve()
    folder = Path(tempfile.mkdtemp(prefix="calmport-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    settings: dict[str, Any] = {"cwd": folder}
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # PostgreSQL refuses to run as root
        import pwd

        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        settings.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
    layout = ["-D", "data", "-U", "calmport", "-A", "trust", "-E", "UTF8", "--no-locale"]
    run([initdb, *layout, "--no-sync"], **settings)
    # No TCP, and the socket is in a folder that only its owner can enter.
    listening = ["-h", "", "-k", str(folder), "-p", "5432"]
    with open(folder / "log", "wb") as log:
        command = [str(initdb.with_name("postgres")), "-D", "data", "-F", *listening]
        server = subprocess.Popen(command, stdout=log, stderr=log, **settings)
    atexit.register(_stop, server)
    return folder, server


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.send_signal(getattr(signal, "SIGQUIT", signal.SIGTERM))  # at once; no data is kept
    server.wait()


def spark() -> Any:
    """A session with temporary tables of its own. A process can have only one Spark behind it."""
    sessions = library("a Spark query needs PySpark", "pyspark.sql").SparkSession
    return (sessions.getActiveSession() or _start_spark(sessions)).newSession()


def _start_spark(sessions: Any) -> Any:
    if "JAVA_HOME" not in os.environ:
        find("Spark needs Java", "java")
    folder = Path(tempfile.mkdtemp(prefix="calmport-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.log.level": "OFF",
        "spark.sql.warehouse.dir": folder.as_uri(),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return sessions.builder.master("local[1]").config(map=settings).getOrCreate()
