"""Plays a scripted run whose payloads and transcript lines are damaged at random."""

import json

from tests.hosts.accepted import assert_accepted
from unspin.hook import respond

ODD_VALUES = [None, True, -1, 10**30, float("nan"), "", "\0", "\ud800\x1b[2J", "é" * 5000, [], [[{}]], {}]


def mangled(value, random):
    """With one part, at any depth, replaced, cut short or gone."""
    if isinstance(value, dict | list) and value and random.random() < 0.9:
        value = value.copy()
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if random.random() < 0.15:
            del value[key]
        else:
            value[key] = mangled(value[key], random)
        return value
    if isinstance(value, str) and random.random() < 0.5:
        return value[: random.randint(0, len(value))] + random.choice(["", "\0", "\udfff", '"', "%", "\n"])
    return random.choice(ODD_VALUES)


def feed_mangled_run(host, random, replies=12):
    """Damages `host` itself. Returns how many payloads and lines were damaged."""
    write, damaged = host.write, []

    def maybe_mangled(value):
        while random.random() < 0.4:
            value = mangled(value, random)
            damaged.append(value)
        return value

    def send(event, /, **fields):
        payload = maybe_mangled({"hook_event_name": event, **host.context(), **fields})
        if not isinstance(payload, dict):
            return {}
        reply = respond(host.name, json.loads(json.dumps({**payload, "cwd": str(host.folder)})))
        # Copilot CLI's events are told by their fields, so one that lost a field may be taken for another.
        if reply and payload.get("hook_event_name") == event and payload.keys() >= fields.keys():
            assert_accepted(host.name, event, reply.stdout)
        return (reply and reply.stdout) or {}

    host.send, host.write = send, lambda record: write(maybe_mangled(record))
    for _ in range(replies):
        random.choices([host.run, host.miss_edit, host.prompt, host.compact], [8, 4, 1, 1])[0]()
    return len(damaged)
