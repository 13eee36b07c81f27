"""Creates the client for the scholarly search service that the settings name."""

from asusual.core.settings import Settings
from asusual.tools.scholar.client import ScholarClient
from asusual.tools.scholar.openalex import OpenAlex
from asusual.tools.scholar.semantic_scholar import SemanticScholar

SERVICES: dict[str, type[ScholarClient]] = {"semantic_scholar": SemanticScholar, "openalex": OpenAlex}


def create_scholar_client(settings: Settings) -> ScholarClient | None:
    """Returns None unless the `scholar` setting names a service. A key or a URL alone does not enable one."""
    if settings.scholar is None:
        return None
    key = settings.scholar_api_key.get_secret_value() if settings.scholar_api_key else None
    return SERVICES[settings.scholar](settings.scholar_url, key)
