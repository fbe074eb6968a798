"""Every `python` and `sh` block of the manual runs. Those in docs/scorers have their own test."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd
import pytest

from calmport_templates.toolchains import find
from calmport_trainer import CVPlusRegressor
from tests.templates.parity.tools import needing_tools

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def table():
    """Fewer rows train sooner. The pages name rows up to 4,004."""
    return pd.read_csv(ROOT / "examples" / "bike.csv").sample(4100, random_state=0).sort_index()


@pytest.fixture(scope="module")
def model(table):
    estimator = CVPlusRegressor(random_state=42).fit(table.drop(columns="bikers"), table.bikers)
    return estimator.to_model()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, table, model, tmp_path):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    python = "\n".join(code for language, code in blocks if language == "python")
    shell = "\n".join(code for language, code in blocks if language == "sh")
    if "pyspark" in python:
        with needing_tools():
            find("Spark needs Java", "java")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    table.to_csv(tmp_path / "examples" / "bike.csv", index=False)
    model.save(tmp_path / "model.json")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    settings = {"PATH": path, "MPLBACKEND": "agg", "CALMPORT_CACHE": str(tmp_path / "cache")}
    settings |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    for command in (["sh", "-ec", shell], [sys.executable, "-c", python]):
        result = subprocess.run(
            command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted((ROOT / "docs" / "scorers").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!http)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
