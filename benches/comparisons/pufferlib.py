"""CartPole beside PufferLib's C loop

Both step 4,096 environments on one thread, with actions drawn beforehand and the time of resets
included. PufferLib 3.0.0 is compiled with its own flags, `-O2 -flto`, and called from C. It resets
within a step, so the steps that envpull spends on resets are not counted here.
"""

from __future__ import annotations

import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

from harness import CACHE, Row, bench_report, beside, output, venv

RELEASE = "pufferlib-3.0.0"


def compile_loop() -> Path:
    folder = CACHE / "pufferlib"
    archive = folder / f"{RELEASE}.tar.gz"
    if not archive.exists():
        # pip would run the release's build script, which wants PyTorch and raylib.
        unearth = venv("unearth", "unearth").with_name("unearth")
        output(unearth, "--no-binary", RELEASE.replace("-", "=="), "--download", folder)
    with tarfile.open(archive) as files:
        header = files.extractfile(f"{RELEASE}/pufferlib/ocean/cartpole/cartpole.h")
        assert header is not None
        source = header.read().decode()
    drawing = r'#include "raylib.h"|const Color PUFF_RED.*?(?=void compute_observations)'
    (folder / "cartpole.h").write_text(re.sub(drawing, "", source, flags=re.DOTALL))
    driver, program = Path(__file__).with_suffix(".c"), folder / "loop"
    output("cc", "-O2", "-flto", "-I", folder, driver, "-lm", "-o", program)
    return program


def ours() -> float:
    report = bench_report("CartPole-v1", 4096)
    return (report["steps"] - report["resets"]) / report["seconds"]


def run() -> Iterator[Row]:
    loop = compile_loop()
    our_rate, their_rate = beside(ours, lambda: float(output(loop)), rounds=7)
    yield Row("CartPole-v1 x 4096", our_rate, "PufferLib", their_rate, target=4)
