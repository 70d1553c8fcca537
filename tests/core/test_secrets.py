"""The keys are put together here, so that no scanner takes this file for a leak."""

import pytest

from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.secrets import check_no_secret, mask_secrets
from tests.support.site import refused
from tests.support.stores import holds

RANDOM = "q7Zr2LmX9vB4tK8wN3pD6sF1hJ5cG0yA"
SECRETS = [
    ("card", "4111 1111 1111 1111, CVV 123"),
    ("payment", "платит картой 2200-7001-2345-6781 обычно"),
    ("order_2030-01-31", "paid with 5555555555554444"),
    ("amex", "3782 822463 10005"),
    ("payment", {"pan": 4111111111111111}),
    ("note", "4111\u00a01111\u00a01111\u00a01111 12/27"),
    ("card_number", "1234 5678 9012 3456"),
    ("4111111111111111", "his card"),
    ("cvv", 123),
    ("card_pin", "4821"),
    ("note", "пин-код от карты 4821"),
    ("db_password", "hunter2"),
    ("password", "sunshine"),
    ("wifiPassword", "correct horse battery staple"),
    ("пароль_от_почты", "солнышко"),
    ("password_gmail", "Tr0ub4dor&3"),
    ("note", "my password is swordfish"),
    ("note", "The database password is S3cr3t!pass, keep it safe"),
    ("заметка", "Пароль от личного кабинета — Лето2024"),
    ("заметка", "логин ivan, пароль Qwerty123"),
    ("note", "changed my password to Zx9!kkp yesterday"),
    ("note", "login/password: ivan / Qwerty123"),
    ("db", {"host": "db.example", "password": "letmein"}),
    ("db", "postgres://app:s3cretpw@db.example/shop"),
    ("env", "DB_HOST=db\nDB_PASSWORD=abc123xyz\nDEBUG=1"),
    ("password", "123456"),
    ("note", "his wifi password is 'blue moon'"),
    ("note", "Пароль от вайфая 12345678"),
    ("db_pass", "Qwerty123!"),
    ("seed_phrase", "abandon ability able about above absent absorb abstract"),
    ("ssh", "-----BEGIN OPENSSH " + "PRIVATE KEY-----\nb3BlbnNzaC1rZXk"),
    *(("key", prefix + RANDOM) for prefix in ("fk_agent_", "sk-proj-", "sk_live_", "ghp_", "hf_")),
    ("aws", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("bot", "110201543:AA" + RANDOM + "x"),
    ("weather_api_key", RANDOM),
    ("header", "Authorization: Bearer " + RANDOM),
    *((label, "4276 3800 1234 5679") for label in ("Инна", "Maksim", "taxi", "карта_для_заказов")),
    ("card_for_order", "4111111111111111"),
    ("account", "4111111111111111 12/27"),
    ("note", "exp 12/2027 4111\t1111\t1111\t1111"),
    ("card", "4222222222222"),
    ("note", "PIN for my card is 4821"),
    *(("password", weak) for weak in ("123qwe", "007bond", "titanic", "роман", "{Xy9!kk}")),
    *((label, "Qwerty123!") for label in ("password-gmail", "passwordGmail", "password2", "pw")),
    *((label, "Qwerty123!") for label in ("password (bank)", "password_for_linkedin", "wifi_pass")),
    ("пароль_wifi", "солнышко"),
    ("пароли", "почта: Qwerty123, банк: Zxcv456"),
    ("credentials", "admin / Qwerty123!"),
    ("db", '{"password":"letmein","host":"db"}'),
    ("db", "Server=db;User Id=sa;Password=letmein;"),
    ("note", "**Password:** Qwerty123"),
    ("note", "Qwerty123 is my password"),
    ("note", "the wifi password is bluebird"),
    ("заметка", "Пароль от моего личного кабинета на госуслугах: Xk9pL2mQ"),
    ("заметка", "пароль: ромашка, логин: ivan"),
    ("заметка", "пароль qwerty"),
    ("seed phrase", "ask only wrong secret same able about above absent absorb abstract use"),
    *((label, RANDOM) for label in ("github_token", "jwt_secret", "api_key_weather", "токен")),
    *(("key", prefix + RANDOM) for prefix in ("shpat_", "pplx-", "xapp-1-", "dckr_pat_")),
]
ORDINARY = [
    ("order_number", "4111111111111111"),
    ("note", "Номер заказа: 4276380012345679"),
    ("order", "ZX-48213, 1234567890123456"),
    ("imei", "490154203237518"),
    ("phone", "IMEI 356938035643809, SIM 8970101234567890123"),
    ("инн", "500100732259"),
    ("tax_id", "7707083893"),
    ("счёт", "40817810099910004312"),
    ("bank", "4081 7810 0999 1000 4312"),
    ("iban", "DE89 3704 0044 0532 0130 00"),
    ("bank", "ES91 4111 1111 1111 1111 1332"),
    ("barcode", "4600051000057"),
    ("loyalty_card", "7789 0001 2345 6789"),
    ("card", "Visa ending in 1111"),
    ("card", "**** **** **** 4242, expires 12/27"),
    ("pi", 3.4111111111111111),
    ("phone", "+7 (912) 555-01-77"),
    ("password", "To reset your password, open Settings and choose Security"),
    ("пароль", "Сбросить пароль можно в личном кабинете, код действует 10 минут"),
    ("password_policy", "at least 12 characters, rotated every 90 days"),
    ("password_min_length", 12),
    ("password_reset", "2026-12-01"),
    ("password_changed", "2026-12-01"),
    ("password_manager", "1Password"),
    ("password_status", "expired"),
    ("forgot_password", "twice"),
    ("has_password", True),
    ("password", "forgotten"),
    ("note", "She forgot her password and asked for a reset, ticket ZX-48213"),
    ("note", "The password is required for every login"),
    ("note", "Passwords are hashed with SHA-256 and 2FA is on"),
    ("note", "password reset on 12.03.2026"),
    ("заметка", "Клиент забыл пароль, заявка 48213"),
    ("заметка", "Пароль — не менее 8 символов"),
    ("заметка", "Сменил пароль 5 марта 2026"),
    ("заметка", "Проблема с паролем: не приходит SMS"),
    ("note", "Не помнит пароль от аккаунта 48213"),
    ("note", "wrong password entered 3 times on iPhone15"),
    ("password_question", "pet"),
    ("boarding_pass", "AB1234"),
    ("passport", "4509 123456"),
    ("pin_code", "560001"),
    ("db", "postgres://app:${DB_PASSWORD}@db.example/shop"),
    ("note", "API keys start with sk- and are rotated monthly"),
    ("task", "ask-the-customer-about-delivery-options"),
    ("ssh", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5" + RANDOM),
    *((label, "4276380012345679") for label in ("номер_заказа_озон", "полис_омс", "transactionId")),
    ("note", "заказы 4111111111111111, 5555555555554444"),
    ("note", "paid by card for order 4111111111111111"),
    ("membership_card", "7789 0001 2345 6789"),
    *(("note", f"her password is {state}") for state in ("old", "stolen", "case-sensitive")),
    *(("заметка", f"Пароль: {state}") for state in ("просрочен", "одноразовый", "отсутствует")),
    ("заметка", "забыл пароль от роутера AX3000"),
    ("note", "send the new password to +15551234567"),
    ("note", "Password: 8\u201364 characters"),
    ("password_ttl", 3600),
    ("менеджер_паролей", "KeePass2"),
    ("credentials", "ISO9001 auditor"),
    ("order_2030-01-31_kettle", "№ 4276380012345679"),
    ("заметка", "спрашивала про пароль wifi"),
    ("note", 'Enter the password "again" to confirm'),
    ("config", 'password=os.getenv("DB_PASSWORD")'),
    ("next_page_token", RANDOM),
    ("token", "0x" + "a1" * 20),
    ("commit", "c3e6c72a9b1d4f5e6a7b8c9d0e1f2a3b4c5d6e7f"),
]


@pytest.mark.parametrize(("key", "value"), SECRETS, ids=ascii)
def test_a_secret_is_found(key, value):
    with pytest.raises(BadInput, match="nothing was saved"):
        check_no_secret(key, value)


@pytest.mark.parametrize(("key", "value"), ORDINARY, ids=ascii)
def test_what_only_looks_like_one_is_not(key, value):
    assert check_no_secret(key, value) is None


def test_masking_leaves_the_rest_of_the_text():
    text = f"Карта 4111 1111 1111 1111, cvv 123. Пароль: Лето2024 (срочно), ключ sk-{RANDOM}."
    assert (
        mask_secrets(text)
        == "Карта [secret], cvv [secret]. Пароль: [secret] (срочно), ключ [secret]."
    )


def test_an_agent_cannot_save_one_anywhere_and_is_told_what_to_do(ivan, table):
    for call in (
        {"key": "card", "value": "4111 1111 1111 1111, CVV 123"},
        {"key": "db", "value": '{"password": "hunter2"}', "value_format": "json"},
        {"key": "db", "value": "hunter2", "description": "The database password"},
        {"key": "keys", "value": ivan.key, "append": True, "scope": "project"},
        {"key": ivan.key, "value": "our key"},
        {"key": "note", "value": "ok", "description": f"uses {ivan.key}"},
    ):
        error = refused(ivan.tool("save_memory", **call), 400, "secret_refused")
        assert "last four digits" in error and "hunter2" not in error and ivan.key not in error
    assert not holds(table, "hunter2", "4111 1111", ivan.key)
    assert ivan.save("order_number", "4111111111111111")["status"] == "created"


def test_admins_and_an_agent_that_is_allowed_to_can(site, ivan):
    fact = {"scope": "user", "user": "ivan", "key": "wifi_password", "value": "hunter2"}
    site.admin.post("/v1/admin/projects/default/facts", fact)
    site.agent(agent="vault", secrets="allow").at("ivan").save("db_password", "hunter3")
    assert (ivan.value("wifi_password"), ivan.value("db_password")) == ("hunter2", "hunter3")
