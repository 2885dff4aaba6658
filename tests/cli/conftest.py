import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("cli_support")

DATA = Path(os.environ.get("GAPPYKL_DATA", "")).resolve()  # before any test changes folder


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    if "GAPPYKL_COMMAND" not in os.environ:
        pytest.skip("GAPPYKL_COMMAND is not set")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shared():
    if not os.environ.get("GAPPYKL_DATA"):
        pytest.skip("GAPPYKL_DATA is not set")
    return DATA
