"""A hub that cannot be reached."""

import os
import socket
import subprocess
import sys

import pytest


@pytest.mark.parametrize("hub", ["refuses", "never answers"])
def test_without_a_connection_one_line_says_how_to_bring_the_weights(hub, tmp_path):
    (tmp_path / "data_manifest.csv").write_text("path,grade\na.png,0\n")
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if hub == "never answers":
            server.listen()
        settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        settings |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.getsockname()[1]}"}
        done = subprocess.run(
            [sys.executable, "-m", "grade_cli", "extract", "--recipe", "deep"],
            cwd=tmp_path,
            env=settings | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    for advice in "facebook/dinov2-small/tree/main", "config.json", "model.safetensors", "--backbone FOLDER":
        assert advice in line
