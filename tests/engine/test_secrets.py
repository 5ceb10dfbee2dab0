import json

import pytest

from tests.engine.steps import shell
from unspin.engine import secrets
from unspin.engine.breaker import Breaker
from unspin.engine.policy import Policy

BODY = "q7Lm2Xw9" * 6
FORMS = [
    "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
    "  9| {}\n 10| -----END PRIVATE KEY-----",
    "postgres://shop:{}@db/orders",
    "https://{}@git.example.org/a.git",
    "https://example.org/a?sv=1&sig={}",
    "MAPS_KEY={}",
    "mysql -u root -p{}",
    "Bearer {}",
    "Authorization: Basic {}",
    "sk-{}",
    "ghp_{}",
    "xoxb-{}",
    "AKIA" + "Q7LM2XW9" * 2,
    "AIza{}",
    "npm_{}",
    "eyJ{0}.{0}.{0}",
    "https://hooks.slack.com/services/{}",
    '"api_key": "{}"',
    "--password {}",
    "curl -u shop:{} example.org",
]


@pytest.mark.parametrize("form", FORMS)
def test_a_secret_reaches_neither_the_state_nor_a_message_nor_the_report(form):
    planted = form.format(BODY)
    breaker = Breaker(Policy())
    verdicts = [breaker.after(shell(f"./deploy {planted}", f"Error: {planted}", 1)) for _ in range(6)]
    kept = json.dumps([breaker.to_state(), verdicts, breaker.report().markdown()])
    assert "q7lm2xw9" not in kept.lower()
    assert secrets.MASK in kept


@pytest.mark.parametrize(
    "text",
    ["SyntaxError: unexpected token: else", "token = read_token()", "docker run -u 1000:1000 a", "KEY=$KEY"],
)
def test_talk_of_secrets_stays_readable(text):
    assert secrets.masked(text) == text


def test_cutting_a_long_text_cannot_lay_a_secret_bare():
    assert "q7Lm" not in secrets.excerpt(f"{'a ' * 500}Bearer {BODY}", 60)
