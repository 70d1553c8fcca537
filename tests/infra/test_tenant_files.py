import re
from pathlib import Path

import pytest

from infra import tenants
from infra.errors import InfraError

EXAMPLE = Path(tenants.__file__).with_name("tenant.example.toml").read_text()
START = 'name = "acme"\nregion = "eu-central-1"\n'


def load(folder, text, encoding="utf-8"):
    (folder / "acme.toml").write_text(text, encoding)
    return tenants.load(folder, "acme")


def test_the_example_shows_the_defaults_and_every_setting(tmp_path):
    assert load(tmp_path, EXAMPLE) == load(tmp_path, START)
    whole = load(tmp_path, re.sub(r"^# (\w+ = |\[)", r"\1", EXAMPLE, flags=re.MULTILINE))
    assert whole.model_fields_set == set(tenants.Tenant.model_fields)
    assert all(whole.domain.model_dump().values())


def test_a_file_as_people_type_and_save_it_is_understood(tmp_path):
    text = START + (
        'account = 123456789012\nmemory_mb = "2048"\nlog_level = "info"\n'
        'allowed_origins = [" HTTPS://App.example:443/", "http://localhost:3000"]\n'
    )
    tenant = load(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig")
    assert (tenant.account, tenant.memory_mb, tenant.log_level) == ("123456789012", 2048, "INFO")
    assert tenant.allowed_origins == ["https://app.example", "http://localhost:3000"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('name = "acme"', "region: Field required"),
        (START.replace("acme", "beta"), "name is 'beta', and must be the file's, 'acme'"),
        (START.replace("eu-central-1", "Frankfurt"), "not a region"),
        (START + "memory_mb = 128", "memory_mb: Input should be greater than or equal to 768"),
        (START + "log_retention_days = 45", "14, 30, 60"),
        (START + 'allowed_origins = ["*"]', "'*' is not an origin"),
        (START + 'allowed_origins = ["https://a.example/chat"]', "is not an origin"),
        (START + 'kms_key = "alias/mine"', "an alias will not do"),
        (START + 'kms_key = "arn:aws:kms:us-east-1:123456789012:key/1"', "the tenant's region"),
        (START + 'table = "factkeep-acme-eu"', "table: it must be factkeep-acme"),
        (START + '[tags]\n"factkeep:tenant" = "beta"', "not a tag of your own"),
        (START + '[tags]\nlog_level = "INFO"', "move it above [tags]"),
        (START + '[domain]\nname = "a.example"', "domain.certificate: Field required"),
        (START + "region: x", "is not TOML in UTF-8: Expected '='"),
    ],
)
def test_a_slip_is_named(tmp_path, text, words):
    with pytest.raises(InfraError, match=re.escape(words)):
        load(tmp_path, text)
