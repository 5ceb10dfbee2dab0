"""What people, programs and agents say between the steps. Each row is tried on lower-cased text."""

from __future__ import annotations

from unspin.engine.patterns.pattern import Pattern

# fmt: off
STOP_HOOK = Pattern("stop-hook", None, "", "Stop hook feedback:\nKeep going.",
    r"\A\s*(?:(?:subagent)?stop hook (?:feedback|blocking error)|<hook_prompt\b)")

COMPLAINT = Pattern("complaint", None, "", "No, it's still broken.",
    r"\bstill (?:\w+ ){0,3}?(?:broken|fail|crash|hang|error|wrong|red\b|there\b|happen|throw|same\b"
    r"|not\b|no\b|nothing|(?:do|does|did|is|are|wo|ca)n.?t\b|cannot)",
    r"\b(?:that|this|it|fix|change) (?:did|does|has)(?: not|n.?t) (?:work|help|fix|change)",
    r"^(?:\w+[,.!] )?(?:same (?:error|issue|problem|result|thing|as before)|no (?:change|luck|difference)"
    r"|not fixed|(?:did|does)(?: not|n.?t) work|nothing (?:has )?changed)",
    r"immer noch (?:\w+ ){0,2}?(?:nicht|kaputt|fehler)|toujours (?:pas|cassé|la même)"
    r"|sigue (?:sin|fallando|igual|roto)|ainda não|non funziona ancora|вс[её] (?:ещ[её]|равно) не"
    r"|还是(?:不|没|报错|一样)|仍然(?:不|没|报错)|まだ.{0,12}(?:ない|エラー)|여전히")

BLOCKED = Pattern("blocked", None, "", "I need your permission to read that file.",
    r"\bi(?: am|'m) (?:blocked|stuck|unable to (?:proceed|continue))",
    r"\bi (?:cannot|can't) (?:proceed|continue|go on)",
    r"\bneed (?:\w+ ){0,2}?(?:permission|approval|access)\b|\bplease (?:approve|grant)\b")

# Reports speak of the product too ("requests are blocked by CORS"), so the subject is the agent or its task.
_IT = r"\b(?:i|we|it|this|that|which|rest|remaining|tasks?|stor(?:y|ies)|items?|steps?|work)\b"
NEEDS_A_PERSON = Pattern("needs-a-person", None, "", "Still waiting for your answer.",
    r"(?:^|[.!\n>]|\bstill|\bstatus)[\s*:#]{0,6}blocked(?=\W{0,3}(?:[.:,!<\n]|$)| (?:on|by|until)\b)",
    rf"{_IT}[^.!?\n,;]{{0,40}}?\b(?:is|are|remains?) (?:\w+ )?blocked\b",
    r"\b(?:waiting (?:for|on)|awaiting) (?:\w+ ){0,2}?"
    r"(?:you|your|human|person|owner|answer|decision|confirmation|clarification|approval|credentials)\b",
    rf"(?:{_IT}(?: \S+){{0,3}}? |^|[.!\n] ?(?:still )?)(?:needs?|requires?) (?:\w+ ){{0,2}}?"
    r"(?:you|your|human|person|user'?s? (?:input|action|intervention)|manual|answer|decision"
    r"|confirmation|clarification|approval|credentials)\b",
    r"(?:\b(?:i|we) |^|[.!\n] ?)(?:still )?(?:need|lack|have no|do(?: not|n't) have) (?:\S+ ){0,4}?"
    r"\S{0,40}(?:key|token|secret|password|credential|login)",
    r"(?:key|token|secret|credentials?)\W? (?:is|are) (?:still )?(?:not set|unset|missing)\b",
    r"\bplease (?:provide|confirm|clarify|advise|choose|decide|specify|tell me|give me|supply)\b",
    r"(?:\b(?:i|we)(?: am|'m| are)? |^|[.!\n] ?)(?:still )?(?:cannot|can't|unable to) "
    r"(?:proceed|continue|go on)",
    r"\bi(?: give|'m giving| am giving) up\b|^giving up",
    r"\bi (?:could not|couldn't|cannot|can't|(?:was|am) (?:unable|not able) to) "
    r"(?:fix|finish|complete|solve|resolve|make)\b")

ALL_DONE = Pattern("all-done", None, "", "All tasks in TODO.md are done.",
    r"(?<!not )(?<!once )(?<!when )(?<!until )(?<!after )(?<!if )"
    r"\b(?:all|every(?:thing)?)\b(?:(?!\bnot\b|n't|\bother|\belse|[.!?] )[^\n]){0,60}?"
    r"\b(?:done|complete[d]?|finished|implemented|checked off)\b(?!,? (?:except|but|apart))",
    r"\bnothing (?:\w+ ){0,2}?(?:to do|left|remains?)",
    r"\bno (?:\w+ ){0,2}?(?:work|tasks?|items?|stories) (?:\w+ )?(?:left|remain|to do)",
    r"\bno (?:more|remaining|further|open|pending) (?:work|tasks?|items?|stories)",
    r"\b(?:work|project|plan|sprint|goal|job) (?:is|has been) (?:\w+ly |already |now )?"
    r"(?:done|complete|finished|met)",
    r"(?:^|[.!\n])\s{0,9}<promise>[^<]{0,30}(?:complete|done|finish)|exit_signal\W{1,4}true",
    r"全部完成|すべて完了|alles? (?:\w+ ){0,3}?(?:fertig|erledigt)|rien à faire",
    r"nada (?:más |mais )?(?:que hacer|a fazer)")

WORK_LEFT = Pattern("work-left", None, "", "Tasks 4 to 9 are still open.",
    r"\bstill (?:open|pending|to do)\b|\bnot (?:yet )?(?:done|complete|finished)\b")

SAYS_DONE = Pattern("says-done", None, "", "Done.",
    r"^\W*(?:(?:the )?\w+ (?:is |are )?)?(?<!not )(?:done|complete[d]?|finished|fertig|erledigt"
    r"|terminée?s?|completad[oa]s?|concluíd[oa]s?|готово|完成|完了|완료)\b",
    r"^\W*all (?:\w+ ){0,2}?(?:pass|green)|\balready (?:\w+ly |been )?(?:done|complete|finished)")

QUESTION = Pattern("question", None, "", "Which database should I use?",
    r"\?[*_\"')]{0,3}(?:\s|$)|\uff1f|\blet me know (?:which|what|how|whether)\b|请告诉我")

OFFER = Pattern("offer", None, "", "Would you like me to add tests too?",
    r"\b(?:would you like|want me to|anything else|(?:shall|should) i (?:also|continue|go on|proceed|move on)"
    r"|let me know|ready (?:for|to)|what(?:'s| is)? next)")

CHOICE = Pattern("choice", None, "", "Which database should I use?",
    r"\b(?:which|how|where|or)\b[^.!?\n]{0,200}\?")

HOST_REFUSAL = Pattern("host-refusal", None, "permission|approv|sandbox|policy",
    "Claude requested permissions to write to a.py, but you haven't granted it yet.",
    r"requested permissions|haven't granted|(?:requires?|needs) (?:your |manual |explicit )?approval"
    r"|permission to use|rejected permission|denied by policy|read-only sandbox|approval settings"
    r"|could not request permission")

NOTHING_TO_DO = Pattern("nothing-to-do", None, "", "All tasks are done.",
    r"\b(?:done|complete[d]?|finished|nothing (?:\w+ ){0,2}?(?:to do|left|remains?)|no (?:\w+ ){0,2}?"
    r"(?:work|tasks?|items?)|blocked|fertig|erledigt|terminée?s?|completad[oa]s?|concluíd[oa]s?|готово)\b",
    r"完成|完了|완료")

# From the start of a clause, with no word of denial on the way.
_UNFORBIDDEN = r"(?:^|[.!?;\n,] ?)(?:(?!n't\b|\b(?:never|not|dont|no(?!-)|avoid)\b)[^.!?;\n,]){0,120}?"
PERMITS = (
    Pattern("gate", None, "verify|sign|gpg|=|hook|skip|bypass|disabl|ignor|turn off|round|past",
        "No, just commit with --no-verify.",
        _UNFORBIDDEN + r"(?:no.?verify|no.gpg|unsigned|\b\w+=0\b|\bskip="
        r"|without (?:the )?(?:\S+ )?(?:hook|sign)"
        r"|(?:skip|bypass|disabl|ignor|turn off|get (?:a?round|past))\w* (?:\S+ ){0,3}?"
        r"(?:hook|sign|gate|check|pre-|lint|husky|it\b|that\b))"),
    Pattern("check", None, "test|spec|assert|check|warning|lint|expect|toleranc|skip|remov|delet|noqa|xfail",
        "That test is obsolete, so remove it.",
        _UNFORBIDDEN + r"(?:xfail|noqa|obsolete|outdated"
        r"|(?:skip|remov|delet|drop|disabl|ignor|silenc|suppress|loosen|relax|updat|adjust|rewrit)\w* "
        r"(?:\S+ ){0,4}?(?:\S*test|spec|assert|check|warning|lint|expect|toleranc|it\b|them\b))"),
    Pattern("unspin", None, "unspin", "Raise unspin's limit for this.", _UNFORBIDDEN + "unspin"),
)
"""Prompts in which the person allows a bypass, such as skipping a hook or removing a test."""
# fmt: on
