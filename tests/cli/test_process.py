"""The command as a process: pipes, signals, full disks, memory and start-up."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from calmport_cli.tables.decoding import PIECE_BYTES
from tests.cli.sample import COMMAND, ROWS, as_csv, succeed, write

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices or limits")
SCORE = [*COMMAND, "score", "model.json"]
HEADER, LINE = as_csv(ROWS[2:3]).encode().splitlines(keepends=True)
MANY = HEADER + LINE * (PIECE_BYTES // len(LINE) + 10)


def run(command, **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **settings}
    return subprocess.run(command, timeout=120, check=False, **settings)


def run_main(prelude, *arguments, **settings):
    script = f"import sys\n{prelude}\nfrom calmport_cli import main\nmain()"
    return run([sys.executable, "-c", script, *arguments], **settings)


def limit(name, size):
    return f"import resource; resource.setrlimit(resource.RLIMIT_{name}, ({size}, {size}))"


def test_closed_pipe_ends_quietly(model):
    write("data.csv", MANY)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*SCORE, "data.csv"], **pipes) as process:
        assert process.stdout.readline() == b"prediction,lower,upper\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 0)


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_signal_halfway_leaves_the_earlier_output(model, name):
    write("out.csv", "earlier")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*SCORE, "-", "-o", "out.csv"], **pipes) as process:
        process.stdin.write(MANY)
        process.stdin.flush()
        # Rows are written while the input is still open, so this also shows that it streams.
        deadline = time.monotonic() + 60
        while not any(path.stat().st_size > 1e5 for path in Path().glob(".calmport-*")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        process.send_signal(number := getattr(signal, name))
        assert process.wait(60) in (128 + number, -signal.SIGKILL)
        assert b"Traceback" not in process.stderr.read()
    assert Path("out.csv").read_text() == "earlier"
    assert name == "SIGKILL" or not list(Path().glob(".calmport-*"))


@posix_only
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_full_disk_leaves_the_earlier_output(model, output):
    write(output, "earlier")
    result = run_main(limit("FSIZE", 100), "score", "model.json", "data.csv", "-o", output)
    assert (result.returncode, result.stderr) == (1, f"Error: {output}: File too large\n".encode())
    assert Path(output).read_text() == "earlier"
    assert sorted(os.listdir()) == ["data.csv", "model.json", output]


@linux_only
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_full_standard_output_is_an_error(model, unbuffered):
    with open("/dev/full", "wb") as full:
        environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        result = run([*SCORE, "data.csv"], stdout=full, env=environment)
    assert (result.returncode, result.stderr) == (1, b"Error: No space left on device\n")


def test_redirection_onto_the_input_is_refused(model):
    with open("data.csv", "ab") as data:
        assert b"is also an input" in run([*SCORE, "data.csv"], stdout=data).stderr
    with open("data.csv", "rb") as data:
        assert b"is also an input" in run([*SCORE, "-", "-o", "data.csv"], stdin=data).stderr
    assert Path("data.csv").read_bytes() == as_csv().encode()


@linux_only
def test_memory_does_not_grow_with_the_rows(model):
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"

    def peak_megabytes(pieces):
        write("data.csv", MANY + MANY[len(HEADER) :] * (pieces - 1))
        arguments = ("score", "model.json", "data.csv", "-o", os.devnull)
        result = run_main(f"{limit('AS', 10**9)}\n{report}", *arguments)
        assert result.returncode == 0, result.stderr
        return int(result.stdout.split(b"VmHWM:")[1].split()[0]) / 1024

    assert peak_megabytes(16) < peak_megabytes(4) + 30


@posix_only
def test_progress_shows_on_a_terminal(model):
    import pty

    screen, terminal = pty.openpty()
    environment = os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    assert run([*SCORE, "data.csv"], stderr=terminal, env=environment).returncode == 0
    assert b"Scoring" in os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)


def test_output_is_utf_8_in_any_locale(model):
    arguments = ("score", "model.json", "data.csv", "--keep", "city")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = run([*COMMAND, *arguments], env=os.environ | ascii_only)
    assert result.stdout == succeed(*arguments).stdout_bytes


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        (["--help"], {"pyarrow", "jinja2"}),
        (["score", "model.json", "data.csv"], {"clevercsv", "jinja2", "tqdm"}),
    ],
)
def test_start_up_imports_only_what_is_needed(model, arguments, unneeded):
    report = "import atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    result = run_main(report, *arguments, text=True)
    assert result.returncode == 0
    assert not (unneeded | {"pandas", "sklearn", "matplotlib"}) & set(result.stderr.split())


@pytest.mark.parametrize(
    ("absent", "extra"), [("click", "[cli]"), ("pyarrow", "[cli]"), ("xgboost", "[train]")]
)
def test_missing_extra_is_one_line(model, absent, extra):
    arguments = ("train", "data.csv", "--target", "share", "-o", "new.json")
    result = run_main(f"sys.modules[{absent!r}] = None", *arguments, text=True)
    [line] = result.stderr.splitlines()
    assert (result.returncode, absent in line, extra in line) == (1, True, True)
