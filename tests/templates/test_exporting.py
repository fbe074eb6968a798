"""What exporting does alike for every target."""

import re
import sys

import pytest

from calmport import InputError
from calmport_templates import generate
from calmport_templates.toolchains import run
from tests.templates.parity.cases import FIRST, SHAPES, edge_model
from tests.templates.parity.tools import LANGUAGES

EVERY_TARGET = [(name, {}) for name in LANGUAGES]
EVERY_TARGET += [("sql", {"dialect": name}) for name in ("duckdb", "postgres", "sqlite", "spark")]


@pytest.mark.parametrize(("target", "options"), EVERY_TARGET)
def test_no_python_value_leaks_into_the_source(target, options):
    source = generate(edge_model(), target, **options)
    assert edge_model().content_hash in source
    words = r"np\.float64|\binf\b|\bnan\b|\bNone\b|\bTrue\b"
    assert not re.search(r"np\.float64|[\[ ]inf\b" if target == "python" else words, source)


def test_the_same_bytes_under_any_locale(tmp_path):
    model = SHAPES["awkward text"]()
    model.save(tmp_path / "model.json")
    code = (
        "import calmport, calmport_templates, locale\n"
        "locale.localeconv = lambda conv=locale.localeconv(): {**conv, 'decimal_point': ','}\n"
        "for target, options in " + repr(EVERY_TARGET) + ":\n"
        "    path = options.get('dialect', target)\n"
        "    calmport_templates.export(calmport.load('model.json'), target, path, **options)"
    )
    german = {"LC_ALL": "de_DE.ISO-8859-1", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in german.items():
            patch.setenv(name, value)
        run([sys.executable, "-c", code], cwd=tmp_path)
    for target, options in EVERY_TARGET:
        options = {"name": "c"} if target == "c" else options
        written = (tmp_path / options.get("dialect", target)).read_bytes()
        assert written == generate(model, target, **options).encode()


def test_generating_does_not_import_matplotlib():
    code = "import sys; from calmport_templates import generate; print('matplotlib' in sys.modules)"
    assert run([sys.executable, "-c", code]).strip() == b"False"


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("rust", {}, "must be one of"),
        ("python", {"name": "x"}, "applies to c, java, sql"),
        ("java", {"declarations": True}, "no separate declarations"),
        ("c", {"name": "x; y"}, "C prefix"),
        ("java", {"name": "class"}, "name of a Java class"),
        ("java", {"name": "Ledger"}, "another use"),
        ("java", {"package": "com.new"}, "name of a Java package"),
    ],
)
def test_bad_options(target, options, message):
    with pytest.raises(InputError, match=message):
        generate(FIRST, target, **options)
