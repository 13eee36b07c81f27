import base64
from urllib.parse import urlencode

import pytest

from asusual.tools.browser.network.request_fields import RequestFieldReader


def fields_read_from(form: dict[str, str]) -> dict[str, str]:
    request = {
        "url": "http://shop.test/",
        "headers": {"Content-Type": "application/x-www-form-urlencoded"},
        "postDataEntries": [{"bytes": base64.b64encode(urlencode(form).encode()).decode()}],
    }
    return RequestFieldReader(mask=str).read(request)


@pytest.mark.parametrize(
    "name",
    ["security_code", "verificationCode", "totp", "cc-number", "iban", "密码", "newpasswd", "csrfmiddlewaretoken"],
)
def test_credential_is_left_out_of_a_requests_fields(name):
    assert fields_read_from({name: "123456", "colour": "red"}) == {"colour": "red"}


def test_postal_address_stays_for_the_checker():
    assert fields_read_from({"shipping_address": "1 Mill Lane"}) == {"shipping_address": "1 Mill Lane"}
