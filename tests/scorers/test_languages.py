"""What is particular to each language, beyond its numbers."""

import json
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from calmport import InputError
from calmport_templates import export, generate
from calmport_templates.toolchains import c_compiler, find, run
from tests.parity.cases import ORDINARY, SHAPES, edge_model
from tests.parity.tools import LANGUAGES, SANITIZED, STRICT, needing_tools, prove
from tests.random_models import random_model

FIRST, SECOND = random_model(1, n_features=1), random_model(2, n_features=1, adaptive=True)
BOTH = [model.predict_one({"f0": 1.0}) for model in (FIRST, SECOND)]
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


def test_python_takes_values_of_any_type(tmp_path):
    [path] = export(edge_model(), "python", tmp_path / "model.py")
    scorer = runpy.run_path(str(path))
    for flag in (1, 1.0, True, np.True_, np.int8(1), np.float32(1), Decimal(1)):
        assert scorer["predict"]({**ORDINARY, "flag": flag, "one": flag}) == 211112
    for missing in (None, np.nan, pd.NA):
        with pytest.warns(scorer["UnfamiliarValueWarning"], match="missing"):
            assert scorer["predict"]({**ORDINARY, "one": missing, "letter": missing}) == 131113
    with pytest.warns(scorer["UnfamiliarValueWarning"], match="'letter' .* unseen"):
        assert scorer["predict"](pd.Series({**ORDINARY, "letter": 7})) == 141111
    with pytest.raises(ValueError, match="lacks 'one'"):
        scorer["predict"]({})


def test_a_name_cannot_set_the_python_files_encoding(tmp_path):
    prove(replace(FIRST, training=replace(FIRST.training, target="coding: no")), "python", tmp_path)


def test_python_as_a_filter(tmp_path):
    model, row = random_model(1, n_features=2), {"f0": 1, "f1": "年"}
    [path] = export(model, "python", tmp_path / "model.py")
    lines = f"\ufeff{json.dumps(row, ensure_ascii=False)}\r\n\r\n".encode()
    ledger = model.ledger(row, 0.001)
    summary = {"prediction": ledger.prediction, "lower": None, "upper": None, "unseen": ["f1"]}
    command = [sys.executable, "-I", "-S", path, "--alpha", "0.001"]
    assert json.loads(run(command, lines)) == summary
    assert json.loads(run([*command, "--ledger"], lines)) == ledger.to_dict()
    failed = subprocess.run(command, input=lines + b'{"f0": 1}', capture_output=True, check=False)
    assert (failed.returncode, failed.stderr.strip()) == (1, b"line 3: the row lacks 'f1'")


def test_javascript_takes_maps_and_ignores_prototypes(tmp_path):
    export(edge_model(), "javascript", tmp_path / "edge.mjs")
    export(random_model(0, names=["constructor"]), "javascript", tmp_path / "odd.mjs")
    (tmp_path / "main.mjs").write_text(f"""
        import {{ predict }} from "./edge.mjs";
        import * as odd from "./odd.mjs";
        const row = {json.dumps(ORDINARY)};
        for (const flag of [1, true, 1n]) console.log(predict({{ ...row, flag }}));
        console.log(predict(new Map(Object.entries(row))));
        try {{ odd.predict({{}}); }} catch (error) {{ console.log(error.message); }}
    """)
    with needing_tools():
        output = run([find("this needs Node.js", "node"), "main.mjs"], cwd=tmp_path).decode()
    assert output.splitlines() == [*["211111"] * 3, "111111", 'the row lacks "constructor"']


@pytest.mark.parametrize("shape", SHAPES)
def test_typescript_declares_what_javascript_exports(shape):
    model = SHAPES[shape]()
    source, types = (generate(model, "javascript", declarations=each) for each in (False, True))
    exports = re.compile(r"^export (?:const|function) (\w+)", re.M)
    assert exports.findall(source) == exports.findall(types)
    fields = re.findall(r"^  (\w+):", types.partition("interface Ledger")[2], re.M)
    row = {name: 1 if name == model.exposure else None for name in model.input_names}
    assert set(fields) == set(model.ledger(row).to_dict())
    assert not re.search("</script|<!--", source, re.I)


def test_two_c_scorers_in_one_cpp_program(tmp_path):
    export(FIRST, "c", tmp_path / "first.c")
    export(SECOND, "c", tmp_path / "second-model.c")
    (tmp_path / "main.cpp").write_text("""
        #include <cstdio>
        #include "first.h"
        #include "second-model.h"
        int main() {
            first_row row = {};
            double one = 1, a, b;
            if (first_set_number(&row, "f9", 1) != FIRST_ERROR_NAME) return 1;
            if (first_predict(&row, &a) != FIRST_ERROR_ABSENT) return 2;
            second_model_batch batch = {1, {&one}};
            first_set_number(&row, "f0", 1);
            if (first_predict(&row, &a) || second_model_batch_predictions(&batch, &b)) return 3;
            std::printf("%.17g %.17g", a, b);
            first_set_text(&row, "f0", "one");
            return first_predict(&row, &a) == FIRST_ERROR_ABSENT ? 0 : 4;
        }
    """)
    with needing_tools():
        run([*c_compiler(), *STRICT, "-O3", "-c", "first.c", "second-model.c"], cwd=tmp_path)
        cpp = find("this needs a C++ compiler", "c++", "g++", "clang++")
        run([cpp, *STRICT[1:], "main.cpp", "first.o", "second-model.o", "-o", "main"], cwd=tmp_path)
        symbols = run([find("this needs binutils", "nm"), "first.o"], cwd=tmp_path).decode()
    assert list(map(float, run([tmp_path / "main"]).split())) == BOTH
    assert not re.search(r"alloc| [bBC] ", symbols)


def test_c_refuses_flags_that_would_change_its_scores(tmp_path):
    export(FIRST, "c", tmp_path / "model.c")
    with pytest.raises(OSError, match="no -ffast-math"), needing_tools():
        run([*c_compiler(), *SANITIZED, "-ffast-math", "-c", "model.c"], cwd=tmp_path)


def test_two_java_11_classes_in_one_program_and_many_threads(tmp_path):
    export(FIRST, "java", tmp_path / "First.java", package="com.shop")
    export(SECOND, "java", tmp_path / "Second.java")
    export(edge_model(), "java", tmp_path / "Edge.java")
    export(SHAPES["awkward text"](), "java", tmp_path / "Awkward.java")
    (tmp_path / "Main.java").write_text("""
        import java.util.*;
        class Main {
          public static void main(String[] arguments) {
            java.util.stream.IntStream.range(0, 5000).parallel()
                .mapToObj(i -> com.shop.First.predict(Map.of("f0", 1)) + " "
                    + Second.predict(Map.of("f0", 1f)))
                .distinct().forEach(System.out::println);
            for (Object flag : List.of(1, 1.0, true, java.math.BigDecimal.ONE)) {
              System.out.println(Edge.predict(Map.of("one", 0, "third", 0, "date", 0, "switch", 0,
                  "ruled", 0, "letter", "a", "flag", flag)));
            }
          }
        }
    """)
    with needing_tools():
        javac, java = (find("this needs a JDK", each) for each in ("javac", "java"))
    strict = ["--release", "11", "-Xlint:all,-options", "-Werror", "-encoding", "US-ASCII"]
    run([javac, "-J-XX:TieredStopAtLevel=1", *strict, "-d", tmp_path, *tmp_path.glob("*.java")])
    assert list(map(float, run([java, "-cp", tmp_path, "Main"]).split())) == BOTH + [211111] * 4


def test_every_class_that_the_java_scorer_uses_is_refused_as_its_name():
    source = generate(SHAPES["exposure"](), "java") + generate(SHAPES["sets"](), "java")
    code = re.sub(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\])*"', "", source)
    names = set(re.findall(r"\b[A-Z]\w*[a-z]\w*", code)) - {"Model", "NaN"}
    assert "StringTokenizer" in names
    for name in names:
        with pytest.raises(InputError, match="another use"):
            generate(FIRST, "java", name=name)
