import pytest

from tdaflow.lazy import chunking
from tdaflow.readers import passes


@pytest.fixture
def streamed(monkeypatch):
    """Small files are treated as large ones are: read again, piece by piece, in many blocks."""
    monkeypatch.setattr(passes, "KEPT_BYTES", 0)
    monkeypatch.setattr(passes, "PART_BYTES", 64)
    monkeypatch.setattr(chunking, "BLOCK_BYTES", 3000)


@pytest.fixture(params=["kept", "streamed"])
def either_way(request):
    if request.param == "streamed":
        request.getfixturevalue("streamed")
