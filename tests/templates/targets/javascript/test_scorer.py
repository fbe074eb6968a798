"""What is particular to the JavaScript scorer, beyond its numbers."""

import json
import re

import pytest

from calmport_templates import export, generate
from calmport_templates.toolchains import find, run
from tests.random_models import random_model
from tests.templates.parity.cases import ORDINARY, SHAPES, edge_model
from tests.templates.parity.tools import needing_tools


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
    row = dict.fromkeys(model.input_names) | model.output.typical_cells
    assert set(fields) == set(model.ledger(row).to_dict())
    assert not re.search("</script|<!--", source, re.I)
