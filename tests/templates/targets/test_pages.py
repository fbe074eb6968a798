"""The examples in docs/scorers, run as a reader would."""

import os
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import calmport
from calmport_templates.targets.c.compiler import c_compiler
from calmport_templates.toolchains import find, library, run
from tests.templates.parity.tools import STRICT, needing_tools

ROOT = Path(__file__).parents[3]
ROW = {"season": 2, "mnth": "June", "day": 160, "hr": 8, "holiday": 0, "weekday": 3}
ROW |= {"workingday": 1, "weathersit": "clear", "temp": 0.7, "atemp": 0.65, "hum": 0.6}
ROW |= {"windspeed": None}


@pytest.fixture(scope="module")
def model():
    from calmport_trainer import CALMRegressor, CVPlusRegressor

    rides = pd.read_csv(ROOT / "examples" / "bike.csv")[::41]
    calm = CALMRegressor(max_conditional_interactions=1, random_state=0)
    fitted = CVPlusRegressor(calm, cv=2, random_state=0)
    return fitted.fit(rides.drop(columns="bikers"), rides["bikers"]).to_model()


def run_block(language, code):
    if language == "sh":
        return run([find("this needs a POSIX shell", "sh"), "-e", "-c", code])
    name = {"python": "main.py", "javascript": "main.mjs", "c": "main.c", "java": "Main.java"}
    Path(name[language]).write_text(code, encoding="utf-8")
    if language == "c":
        run([*c_compiler(), *STRICT, "main.c", "bikers.c", "-o", "main", "-lm"])
        return run([Path("main").absolute()])
    if language == "java":
        run([find("this needs a JDK", "javac"), "-d", ".", "Main.java", "Bikers.java"])
        return run([find("this needs a JDK", "java"), "-cp", ".", "Main"])
    if language == "javascript":
        return run([find("this needs Node.js", "node"), "main.mjs"])
    return run([sys.executable, "main.py"])


@pytest.mark.parametrize("page", sorted(path.stem for path in ROOT.glob("docs/scorers/*.md")))
def test_page(page, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    Path("examples").mkdir()
    shutil.copy(ROOT / "examples" / "bike.csv", "examples")
    model.save("model.json")
    text = (ROOT / "docs" / "scorers" / f"{page}.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```(sh|python|javascript|c|java)\n(.*?)^```", text, re.M | re.S)
    assert blocks
    with needing_tools():
        if page == "native":
            c_compiler()
        elif page == "sql":
            library("this needs DuckDB", "duckdb")
        outputs = {language: run_block(language, code) for language, code in blocks}
    if page in outputs:  # a language's own example starts by printing a prediction and its bounds
        ledger = calmport.load("model.json").ledger(ROW, 0.05)
        printed = [float(word) for word in outputs[page].split()[:3]]
        assert printed == [ledger.prediction, *ledger.interval]
