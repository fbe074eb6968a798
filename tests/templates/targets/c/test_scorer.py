"""What is particular to the C scorer, beyond its numbers."""

import re

import pytest

from calmport_templates import export
from calmport_templates.targets.c.compiler import c_compiler
from calmport_templates.toolchains import find, run
from tests.templates.parity.cases import BOTH, FIRST, SECOND
from tests.templates.parity.tools import SANITIZED, STRICT, needing_tools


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


@pytest.mark.parametrize("flag", ["-ffast-math", "-funsafe-math-optimizations"])
def test_c_refuses_flags_that_would_change_its_scores(flag, tmp_path):
    export(FIRST, "c", tmp_path / "model.c")
    with pytest.raises(OSError, match=f"no {flag}"), needing_tools():
        run([*c_compiler(), *SANITIZED, flag, "-c", "model.c"], cwd=tmp_path)
