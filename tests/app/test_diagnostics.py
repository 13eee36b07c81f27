import pytest

from asusual.core.settings import load_settings
from asusual.diagnostics import probe_models
from asusual.tools.chat.role_models import RoleModels

from support.model_server import model_server


@pytest.mark.parametrize("role", ["ingest", "writer", "fact_checker", "judge"])
async def test_a_model_for_only_one_role_is_probed(role):
    with model_server(Ready=lambda _: {"ready": True}) as server:
        settings = server.settings | {"model": "none", f"{role}_model": "small"}
        models = RoleModels(load_settings(**settings))
        try:
            assert await probe_models(models) == "it answers"
        finally:
            await models.aclose()
