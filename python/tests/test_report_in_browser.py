"""The report as Chromium lays it out. It is skipped where Chromium isn't installed."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import mdn

CHROMIUM = shutil.which("chromium")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
MEASURE = """<script>onload = () => {
    const frames = [...document.querySelectorAll("iframe")];
    document.body.textContent = JSON.stringify(frames.map(frame => {
        const page = frame.contentDocument, charts = [...page.querySelectorAll(".plot > svg")];
        return {
            overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
            narrowest: Math.min(...charts.map(chart => chart.getBoundingClientRect().width)),
            injected: page.querySelectorAll("img, script").length,
        };
    }));
}</script>"""


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium")
def test_the_page_fits_a_phone_and_a_desktop_and_names_stay_text(mixed, tmp_path):
    X, y = mixed
    X = X.rename(columns={"town": "<img src=x>" + "long" * 30}).replace("York", "</svg><script>")
    page = html.escape(mdn().fit(X, y.rename("<img>")).report(X, y).html)
    frames = [f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (360, 1200)]
    (tmp_path / "frames.html").write_text("".join([MEASURE, *frames]), encoding="utf-8")
    # Chromium refuses to start as root with its sandbox on.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    run = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
    run.append((tmp_path / "frames.html").as_uri())
    shown = subprocess.run(run, check=True, capture_output=True, encoding="utf-8").stdout
    phone, desktop = json.loads(re.search(r"<body>(.*)</body>", shown)[1])
    for found in (phone, desktop):
        assert (found["overflow"], found["injected"]) == (0, 0) and found["narrowest"] > 150
