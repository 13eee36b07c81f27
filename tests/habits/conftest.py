import pytest

from asusual.core.settings import Settings
from asusual.tools.embedder import Embedder


@pytest.fixture(scope="session")
def embedder():
    return Embedder(Settings.model_fields["embedder"].default)
