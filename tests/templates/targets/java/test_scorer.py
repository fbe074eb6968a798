"""What is particular to the Java scorer, beyond its numbers."""

import re

import pytest

from calmport import InputError
from calmport_templates import export, generate
from calmport_templates.toolchains import find, run
from tests.templates.parity.cases import BOTH, FIRST, SECOND, SHAPES, edge_model
from tests.templates.parity.tools import needing_tools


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
