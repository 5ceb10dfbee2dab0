"""Secrets that only a sentence, a command or an address gives away reach no report. `§` stands for one."""

import random

import pytest

from tests.engine.secret_shapes import KEPT, leaks_in, planted
from unspin import Guard
from unspin.engine.secrets import MASK, forms_for_an_id, masked

WORD = "zorblwixqa"
HEXADECIMAL = "0f1e2d3c4b5a6978" * 2


def shown(command, output, secret=WORD):
    """The report of the halt, and all else that the guard keeps."""
    guard = Guard()
    for _ in range(8):
        verdict = guard.after(
            "bash", {"command": command.replace("§", secret)}, output.replace("§", secret), exit_code=1
        )
    assert verdict.action == "halt"
    return guard.report().markdown() + guard.to_json()


@pytest.mark.parametrize(
    ("sentence", "secret"),
    [
        ("[Note] A temporary password is generated for root@localhost: §", "zorbl:w+xqa"),
        ("The default password for the pi account is §.", WORD),
        ("Use the following password to proceed:\n\n§\n\nIt is also in a file.", HEXADECIMAL),
        ("Invalid API key provided: §", HEXADECIMAL),
        ("'§' is not a valid key", "0f1e2d3c-4b5a-6978-0f1e-2d3c4b5a6978"),
        ("Sign in with the name admin and password § at once", "zorbl-wixqa"),
        ("Your verification code is §", "844685"),
        ("Your new secret key is: §", "ZORB LWIX QA77 ZORB"),
    ],
)
def test_a_value_that_a_sentence_names_is_masked(sentence, secret):
    assert secret not in shown("./setup", sentence, secret)


@pytest.mark.parametrize(
    "command",
    [
        "echo § | npx wrangler secret put MAILER",
        "printf '%s\\n' \"§\" \\\n  | docker secret create db -",
        "echo -n § | base64 | gcloud secrets versions add db --data-file=-",
        "vercel env add MAILER production <<< '§'",
        "fly secrets import <<EOF\nMAILER=§\nEOF",
        "sudo -S id <<'END'\n§\nEND",
        "heroku config:set MAILER=§ -a shop",
        "kubectl create secret generic db --from-literal=main=§",
        "vault kv put secret/shop db=§",
        "pulumi config set --secret db §",
        "gcloud run deploy web --set-env-vars MAILER=§",
        """kubectl patch secret db -p '{"stringData": {"main": "§"}}'""",
        "cf set-env shop MAILER §",
        "ansible-vault encrypt_string '§' --name db",
        "run(['tool', 'secret', 'put', 'MAILER', '--text', '§'])",
    ],
)
def test_what_is_given_to_a_command_for_secrets_is_masked(command):
    assert WORD not in shown(command, "Error: no such app")


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("heroku config:get MAILER", "§"),
        ("doppler secrets get MAILER --plain", "§ more"),
        ("kubectl get secret db -o json", '{"data": {"main": "§"}}'),
        ("vault kv get secret/shop", "Key     Value\n---     -----\nmain    §"),
        ("printenv SHOP_TOKEN", "§"),
        ("./build", "$ heroku config:get MAILER\n§\n$ make"),
    ],
)
def test_what_such_a_command_prints_is_masked_and_its_error_is_not(command, output):
    report = shown(command, f"{output}\nError: the app is asleep")
    assert WORD not in report
    assert "Error: the app is asleep" in report


@pytest.mark.parametrize(
    "text",
    [
        "request to https://rpc.example.org/v3/§ failed",
        "Max retries exceeded with url: /forecast/§/37.8,-122.4",
        "wss://node.example.org/ws/§",
        "client = Client('§')",
    ],
)
def test_a_hexadecimal_key_is_masked_in_an_address_and_where_nothing_calls_it_a_hash(text):
    assert HEXADECIMAL not in shown("./fetch", text, HEXADECIMAL)


@pytest.mark.parametrize(
    "text",
    ["The login is alice / § but it fails", "Default credentials: admin:§", "user/pass: deploy/§"],
)
def test_the_password_beside_a_user_is_masked(text):
    assert WORD not in shown("./enter", text)


def test_a_secret_of_the_command_is_masked_where_the_output_repeats_it():
    assert leaks_in(shown("tool env set MAILER §", "Error: § is too short", "zorbl-wixqa-7")) == []


def test_a_word_of_the_command_is_masked_when_the_output_refuses_a_credential():
    assert leaks_in(shown("./enter shop §", "HTTP 401", "zorbl7wixqa")) == []


def test_the_id_of_a_command_that_sets_a_secret_is_as_in_earlier_ledgers():
    today, _ = forms_for_an_id(["gh", "secret", "set", "db", "--body", "two words"])
    assert today == f"gh secret set db --body {MASK}"
    assert forms_for_an_id(["heroku", "config:set", "A=hunter"]) == (
        f"heroku config:set A={MASK}",
        "heroku config:set A=hunter",
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_value_given_to_any_such_subcommand_is_masked_and_its_name_stays(seed):
    chance = random.Random(seed)
    for _ in range(100):
        topic, verb = (
            chance.choice(["secret", "secrets", "env", "vars"]),
            chance.choice(["set", "put", "add"]),
        )
        call = "tool " + chance.choice([f"{topic} {verb}", f"{topic}:{verb}", f"{verb}-{topic}"])
        value = f"'zorbl{''.join(chance.choices('abcXYZ019 !#$%*+/=@^_-', k=chance.randrange(12)))}wixqa'"
        form = chance.choice(["echo § | @", "@ §", "@=§", "@ <<< §", "@ --value §", "@ <<E\n§\nE"])
        text = masked(form.replace("@", f"{call} MAILER").replace("§", value))
        assert leaks_in(text) == []
        assert f"{call} MAILER" in text


@pytest.mark.parametrize("seed", range(4))
def test_masking_what_is_stored_a_second_time_takes_no_readable_text(seed):
    for text in (*planted(random.Random(seed)), *KEPT):
        once = masked(text)
        assert masked(once).replace(MASK, "").strip("\"' ") == once.replace(MASK, "").strip("\"' ")
