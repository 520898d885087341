import pytest


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test gets an empty workspace of its own."""
    home = tmp_path / "workspace"
    monkeypatch.setenv("KGEXPLAIN_HOME", str(home))
    return home
