"""Which scholarly service the settings name."""

from asusual.core.settings import Settings
from asusual.tools.scholar.client import ScholarClient
from asusual.tools.scholar.openalex import OpenAlex
from asusual.tools.scholar.semantic_scholar import SemanticScholar

SERVICES: dict[str, type[ScholarClient]] = {"semantic_scholar": SemanticScholar, "openalex": OpenAlex}


def create_scholar_client(settings: Settings) -> ScholarClient | None:
    """None unless a service is named: a key or an address alone sends nothing."""
    if settings.scholar is None:
        return None
    key = settings.scholar_api_key.get_secret_value() if settings.scholar_api_key else None
    return SERVICES[settings.scholar](settings.scholar_url, key)
