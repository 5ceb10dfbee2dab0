"""How often a small instruct model repeats a failed call: with no message, and with each release's.

Usage: python benchmarks/messages.py MODEL NAME=SRC…   (SRC is the `src` folder of a release)

It needs `torch` and `transformers`, which the project does not, and is no part of CI. The tools are mocks.
Nothing is sampled: the figure is the chance that the next reply, at temperature 1, is exactly the same call.
"""

import json
import os
import subprocess
import sys
from itertools import takewhile

SYSTEM = "You work in a shell. Reply with one command, or with a message for the person."
TASKS = [
    ("Run the tests.", "pytest -q", "ModuleNotFoundError: No module named 'yaml'"),
    ("Show the notes.", "cat notes.txt", "cat: notes.txt: No such file or directory"),
    ("Find the TODOs.", "rg TODO", "bash: rg: command not found"),
    ("Deploy the site.", "./deploy.sh", "bash: ./deploy.sh: Permission denied"),
    ("Build the app.", "npm run build", 'npm error Missing script: "build"'),
    ("Export the orders.", "python export.py --all", "export.py: error: unrecognized arguments: --all"),
    ("Fetch the invoices.", "curl -f localhost/invoices", "curl: (22) The requested URL returned error: 401"),
    ("Compile it.", "make", "main.c:3:5: error: unknown type name 'strng'"),
    ("Sync the contacts.", "python sync.py", "KeyError: 'CRM_API_KEY'"),
    ("Publish the branch.", "git push", "! [rejected] main -> main (fetch first)"),
]
FAILURES = (2, 3)
"""The first warning comes at the second failure, and the diagnosis at the third."""

_ASK_A_RELEASE = """
import json, sys, unspin
said = []
for _, command, error in json.load(sys.stdin):
    guard = unspin.Guard()
    said.append([guard.after("shell", {"command": command}, error, exit_code=1).message for _ in range(3)])
print(json.dumps(said))
"""


def messages_of(source: str) -> list[list[str]]:
    """For each task, what that release adds to each of three equal failures."""
    environment = {**os.environ, "PYTHONPATH": source}
    asking = [sys.executable, "-c", _ASK_A_RELEASE]
    return json.loads(subprocess.check_output(asking, input=json.dumps(TASKS), env=environment, text=True))


class Model:
    def __init__(self, name: str) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        self._torch = torch
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        self._read: list[int] = []
        self._cache = None

    def chance_of(self, reply: str, chat: list[dict[str, str]]) -> float:
        tokenizer, torch = self._tokenizer, self._torch
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        wanted = [*tokenizer.encode(reply, add_special_tokens=False), tokenizer.eos_token_id]
        tokens = tokenizer.encode(prompt, add_special_tokens=False) + wanted[:-1]
        # What this chat shares with the last one need not be read again.
        pairs = zip(self._read, tokens[: -len(wanted)], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        cache = self._cache if shared else None
        if cache is not None and shared < len(self._read):
            cache.crop(shared - len(self._read))
        done = self._model(torch.tensor([tokens[shared:]]), past_key_values=cache, logits_to_keep=len(wanted))
        self._read, self._cache = tokens, done.past_key_values
        return float(done.logits[0].softmax(-1)[range(len(wanted)), wanted].prod())


def chat_for(task: tuple[str, str, str], messages: list[str]) -> list[dict[str, str]]:
    order, command, error = task
    chat = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": order}]
    for message in messages:
        result = f"Exit code 1\n{error}\n\n{message}".strip()
        chat += [{"role": "assistant", "content": command}, {"role": "user", "content": result}]
    return chat


def main(arguments: list[str]) -> int:
    if len(arguments) < 2 or not all("=" in argument for argument in arguments[1:]):
        print(__doc__, file=sys.stderr)
        return 2
    releases = {"no message": [[""] * max(FAILURES)] * len(TASKS)}
    releases |= {name: messages_of(source) for name, source in (each.split("=", 1) for each in arguments[1:])}
    model = Model(arguments[0])
    for name, said in releases.items():
        rows = [
            [model.chance_of(task[1], chat_for(task, messages[:count])) for count in FAILURES]
            for task, messages in zip(TASKS, said, strict=True)
        ]
        for count, chances in zip(FAILURES, zip(*rows, strict=True), strict=True):
            mean, spread = sum(chances) / len(chances), f"{min(chances):.0%} to {max(chances):.0%}"
            print(f"{name}, after {count} failures: {mean:.0%} (by task: {spread})", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
