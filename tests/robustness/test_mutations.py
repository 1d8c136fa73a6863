import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.long
def test_damaged_files_give_a_result_or_a_clear_refusal():
    command = [sys.executable, "-m", "benchmarks.mutations", "180"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ended with status 0" in done.stdout
    assert "ended with status 2" in done.stdout
