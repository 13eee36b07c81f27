import re

import pytest

from asusual import SettingsError
from asusual.core.settings import Settings, env_var_name, load_settings
from asusual.core.web.sites import is_on_sites, site_of

from support.paths import CHECKOUT

EXAMPLE = (CHECKOUT / ".env.example").read_text()


def test_env_example_has_every_setting_with_a_usable_value(tmp_path):
    assert set(re.findall(r"^# ([A-Z_]+)=", EXAMPLE, re.M)) == set(map(env_var_name, Settings.model_fields))
    (tmp_path / ".env").write_text(re.sub(r"^# (?=[A-Z_]+=)", "", EXAMPLE, flags=re.M))
    assert load_settings().allowed_sites == ["shop.example", "localhost:8000"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_env_file_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / ".env").write_bytes("ASUSUAL_MAX_STEPS=7\r\nASUSUAL_MODEL=modèle\r\n".encode(encoding))
    assert (load_settings().max_steps, load_settings().model) == (7, "modèle")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"max_step": 3}, "Did you mean 'max_steps'"),
        ({"max_steps": 0}, "ASUSUAL_MAX_STEPS"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"allowed_sites": ["two words"]}, "not a host"),
        ({"openai_base_url": "localhost"}, "OPENAI_BASE_URL"),
    ],
)
def test_bad_setting_is_named(given, cause):
    with pytest.raises(SettingsError, match=cause):
        load_settings(**given)


@pytest.mark.parametrize(
    ("url", "entry", "covered"),
    [
        ("https://www.shop.example/a", "shop.example", True),
        ("http://shop.example:8000", "shop.example", True),
        ("https://shop.example", "shop.example:443", True),
        ("http://shop.example:8001", "shop.example:8000", False),
        ("https://myshop.example", "shop.example", False),
        ("https://shop.example@other.example", "shop.example", False),
    ],
)
def test_entry_covers_subdomains_and_ports(url, entry, covered):
    assert is_on_sites(url, [entry]) is covered


def test_site_is_the_host_with_its_port():
    assert [site_of(url) for url in ("https://WWW.Shop.example:443/a", "http://[::1]:81", "")] == [
        "shop.example",
        "[::1]:81",
        None,
    ]
