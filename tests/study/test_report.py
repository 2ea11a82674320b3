"""The report."""

import json
import os
import re
import shutil
import subprocess

import pandas as pd
import pytest

from qhw.study import (
    run_study,
)


def test_the_report_is_offline_and_keeps_users_text_as_text(study_file, tmp_path):
    name = "=<script>document.title=1</script>_&"
    folder = run_study(
        study_file("noise_scales = [1, 2]", f"name = {json.dumps(name)}"), tmp_path / "out"
    ).folder
    page = (folder / "report.html").read_text()
    assert "<script" not in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert pd.read_csv(folder / "results.csv")["variant"][0] == f"'{name}"
    assert r"\_\&" in (folder / "tables" / "verdicts.tex").read_text()
    assert len(list(folder.glob("figures/*.svg"))) == 2

    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not installed")
    probe = """<script>onload = () => document.title = JSON.stringify([
        [...document.images].map(image => image.naturalWidth > 0),
        document.querySelector("#verdicts tr + tr").cells[0].innerText.length,
        document.documentElement.scrollWidth <= innerWidth])</script>"""
    (tmp_path / "probe.html").write_text(page + probe)
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = [
        browser,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "probe.html").as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(re.search("<title>(.*)</title>", shown)[1]) == [
        [True, True],
        len(f"Circuit: {name}"),
        True,
    ]
