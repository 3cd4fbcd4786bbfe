"""Installed outside the checkout, as a user would."""

import subprocess
import sys

import pytest

from tests.emulator import ROOT

pytestmark = pytest.mark.deployed


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_simulate_works_on_both_backends(tmp_path, source):
    def run(*command, check=True):
        return subprocess.run(command, cwd=tmp_path, check=check, capture_output=True, text=True)

    def simulate(backend):
        span = ["--from", "2026-06-01T06:00:00Z", "--to", "2026-06-01T08:00:00Z"]
        return run(
            "env/bin/daybreak",
            "simulate",
            "users.csv",
            *span,
            "--backend",
            backend,
            "--report",
            "r.html",
            check=False,
        )

    (tmp_path / "users.csv").write_text("user_id,zone\nu,Europe/Berlin\n")
    run(sys.executable, "-m", "venv", "env")
    url = f"git+file://localhost{ROOT}"
    if source == "wheel":
        run("env/bin/pip", "wheel", "--no-deps", ROOT)
        url = next(tmp_path.glob("daybreak-*.whl")).as_uri()
    run("env/bin/pip", "install", f"daybreak @ {url}")
    memory = simulate("memory")
    assert (memory.returncode, memory.stdout.count("delivered")) == (0, 1)
    assert "`local` extra" in simulate("moto").stderr
    run("env/bin/pip", "install", f"daybreak[local] @ {url}")
    assert simulate("moto").stdout == memory.stdout
