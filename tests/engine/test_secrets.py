import json
import random

import pytest

from tests.engine.secret_shapes import KEPT, leaks_in, planted
from tests.engine.steps import play, shell, write
from unspin.engine.breaker import Breaker
from unspin.engine.policy import Policy
from unspin.engine.secrets import MASK, excerpt, forms_for_an_id, hide_values, masked


@pytest.fixture(autouse=True)
def no_variables():
    hide_values({})
    yield
    hide_values({})


@pytest.mark.parametrize("seed", range(8))
def test_no_form_leaks_plain_or_escaped(seed):
    for text in planted(random.Random(seed)):
        escaped = json.dumps({"content": f"first\n{text}\nlast"})
        assert leaks_in(masked(text)) == leaks_in(masked(escaped)) == []
        assert masked(escaped).startswith('{"content": "first')


def test_a_secret_reaches_neither_the_state_nor_a_message_nor_the_report():
    for text in planted(random.Random(0)):
        breaker = Breaker(Policy())
        breaker.person_prompted(text)
        steps = [write("settings", text), *[shell(f"./deploy\n{text}", f"Error:\n{text}", 1)] * 6]
        verdicts = [breaker.after(step).verdict for step in steps]
        kept = json.dumps([breaker.to_state(), verdicts, breaker.report().markdown()], indent=0)
        assert leaks_in(kept) == []
        assert MASK in kept


@pytest.mark.parametrize("text", KEPT)
def test_what_explains_a_failure_stays(text):
    assert masked(text) == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("TOKEN=a$b&c ./deploy --fast", "TOKEN=[masked] ./deploy --fast"),
        ('curl -H "Cookie: a=1; b=2" example.org', 'curl -H "Cookie: [masked]" example.org'),
        ("/a?api_key=hunter2&page=2", "/a?api_key=[masked]&page=2"),
        ("Uid=shop;Pwd=two words;Timeout=5", "Uid=shop;Pwd=[masked];Timeout=5"),
        ('{"password": "a\\"b", "port": 1}', '{"password": "[masked]", "port": 1}'),
    ],
)
def test_a_value_is_masked_to_its_end_and_no_further(text, shown):
    assert masked(text) == shown


def test_the_values_of_secret_variables_are_masked_wherever_they_stand():
    hide_values(
        {
            "SHOP_TOKEN": 'zorbl"wixqa',
            "DATABASE_URL": "postgres://shop:wixqa1@db/orders",
            "POSTGRES_PASSWORD": "postgres",
            "GOOGLE_APPLICATION_CREDENTIALS": "/etc/shop.json",
            "PWD": "/home/user",
            "REGION": "europe-west1",
        }
    )
    assert masked('got zorbl"wixqa, zorbl\\"wixqa and wixqa1') == f"got {MASK}, {MASK} and {MASK}"
    plain = "postgres in europe-west1 cannot read /etc/shop.json from /home/user"
    assert masked(plain) == plain


def test_no_cut_lays_a_secret_bare():
    chance = random.Random(3)
    secret = "PASSWORD=" + "zorbl7" * 30 + "\n"
    for _ in range(100):
        text = "a" * chance.randrange(300) + " " + secret * chance.choice([1, 30, 200])
        assert leaks_in(excerpt(text, chance.choice([60, 600, 1500]))) == []


def test_the_count_of_what_is_left_out_is_that_of_the_whole():
    assert "[… 99,400 characters left out …]" in excerpt("word " * 20_000, 600)


def test_calls_that_differ_only_in_a_secret_are_judged_like_any_others():
    def verdicts(name):
        steps = [shell(f"./login --{name} a{word}", f"{name}={word}1 taken") for word in "bcdefghijklm"]
        return [step.verdict.action for step in play(steps).steps]

    assert verdicts("password") == verdicts("nickname")


def test_an_id_hides_a_password_and_tells_all_else_apart():
    def today(*words):
        return forms_for_an_id(words)[0]

    assert today("sshpass", "-p", "hunter2", "ssh", "db") == "sshpass -p [masked] ssh db"
    assert today("curl", "-H", "Cookie: a=1; b=2", "one") != today("curl", "-H", "Cookie: a=1; b=2", "two")
    assert today("get", "q7Lm2Xw9K3P8vR4t0B1nY6uZ") != today("get", "Z7Lm2Xw9K3P8vR4t0B1nY6uq")


def test_a_secret_that_is_a_number_is_not_kept_as_a_figure():
    breaker = Breaker(Policy())
    for _ in range(4):
        breaker.after(shell("./unlock", "Error: wrong DEVICE_PIN=844685", 1))
    assert "844685" not in json.dumps(breaker.to_state())


@pytest.mark.parametrize(
    "text",
    [
        "A password was made for root@db: Zorbl#WixqaT",
        "mount-share --as-user shop Zorblwixqa7029",
        '$ cat users.txt\n"shop" "zorbl-Wixqa48"',
        'new mysqli("db", "shop", "Zorbl_wixqa4481")',
        "scan with abc_6f8cc35a1668e4365667db34ab0de8473b3e5a19",
        "密码是Zorbl-Wixqa3231。",
        "GET /weather?town=Oslo&app=2d7f046efb15d7e06297e2b81ad49ed5",
    ],
)
def test_a_secret_without_a_name_is_known_by_its_look_and_its_company(text):
    assert MASK in masked(text)
    assert leaks_in(masked(text)) == []
