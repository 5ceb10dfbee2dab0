"""Ways to write a secret. Group 1 of each pattern is what comes before the secret, and is kept."""

from unspin.engine.patterns.pattern import Pattern

_BODY = "q7Lm2Xw9" * 6
_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|secret|private|account)[_-]?key)"
)
_KEY_BODY = r"(?:[A-Za-z0-9+/=\s]|\\[nr]|(?<=Proc)-|(?<=DEK)-|-(?!----)|[:,])"

SECRETS = (
    Pattern("private-key", None, "private key", "-----BEGIN RSA PRIVATE KEY-----\nMIIE",
        rf"(-----BEGIN [A-Z ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----)(?>{_KEY_BODY}*)"),
    # The body of a key whose first line was cut off, or that was printed with line numbers.
    Pattern("key-body", None, "private key", f"{_BODY}\n-----END PRIVATE KEY-----",
        r"(^|[\s|:>→]|\\n)[A-Za-z0-9+/]{40,}+={0,2}"),
    Pattern("url-password", None, "://", "postgres://shop:hunter2@db",
        r"(://[^\s/:@]{0,200}+:)[^\s/]{1,400}(?=@)"),
    Pattern("url-token", None, "://", f"https://{_BODY}@example.org", r"(://)[\w.~%-]{20,400}+(?=@)"),
    Pattern("url-signature", None, "key=|sig=|signature=", f"/a?sig={_BODY}",
        r"(?i)([?&](?:[\w-]{0,20}-)?(?:key|sig|signature)=)[\w.~%+/=-]{12,}+"),
    Pattern("key-variable", None, "_key|_pass|_pwd|_pat", "MAPS_KEY=hunter22",
        r"(_(?:KEY|PASS|PWD|PAT)(?:=|: )[\"']?)(?!\[masked\])[^\s\"'$&;\\]{8,}+"),
    Pattern("mysql", None, "mysql|mariadb", "mysql -u root -phunter2",
        r"(\b(?:mysql|mariadb)[^\n|;&]{0,200}? -p[\"']?)[^\s\"'$]{3,}+"),
    Pattern("bearer", None, "bearer ", f"Bearer {_BODY}",
        r"(?i)(\bbearer )(?=[\w.~+/-]{0,200}?[\d_-]|\w{20})[\w.~+/=-]{8,}+"),
    Pattern("header", None, "authorization|cookie", "Cookie: id=hunter2",
        r"(?i)((?:authorization|cookie)\\?[\"']?: ?\\?[\"']?(?>(?:basic |token |bearer )?))"
        r"[^\s\"'\\\[]{8,}+"),
    Pattern("sk", None, "sk-|k_live_|k_test_", f"sk-{_BODY}", r"()\b(?:sk-|[sr]k_(?:live|test)_)[\w-]{16,}+"),
    Pattern("git-host", None, "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-", f"ghp_{_BODY}",
        r"()\b(?:gh[pousr]_|github_pat_|glpat-)[\w-]{16,}+"),
    Pattern("slack", None, "xox|xapp-", f"xoxb-{_BODY}", r"()\b(?:xox[a-z]|xapp)-[\w-]{10,}+"),
    Pattern("aws", None, "akia|asia", f"AKIA{_BODY[:16].upper()}", r"()\bA[KS]IA[A-Z0-9]{16}\b"),
    Pattern("google", None, "aiza|ya29.", f"AIza{_BODY}", r"()\b(?:AIza|ya29\.)[\w-]{30,}+"),
    Pattern("registry", None, "npm_|hf_|pypi-|gsk_|xai-", f"npm_{_BODY}",
        r"()\b(?:(?:npm_|hf_|gsk_|xai-)[A-Za-z0-9]{30,}+|pypi-Ag[\w-]{30,}+)"),
    Pattern("jwt", None, "eyj", f"eyJ{_BODY}.{_BODY}.", r"()(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"),
    Pattern("slack-hook", None, "hooks.slack.com", "hooks.slack.com/services/T0",
        r"(hooks\.slack\.com/services/)[\w/]++"),
    Pattern("quoted-value", None, "passw|passphrase|secret|token|credential|key", '"api_key": "hunter2"',
        rf"(?i)({_SECRET_NAME}\\?[\"']?(?: ?= ?|: ?)\\?[\"'])(?!\[masked\])[^\"'\n\\]{{4,400}}+"),
    # Unquoted after a colon it is often prose ("unexpected token: foo"), so the value must hold a digit.
    Pattern("bare-value", None, "passw|passphrase|secret|token|credential|key", "--password hunter2",
        rf"(?i)({_SECRET_NAME}(?:=| = (?=\S{{0,80}}\d)|: ?(?=\S{{0,80}}\d))|--{_SECRET_NAME} (?!-)"
        r"|password: )"
        r"[^\s\"'&;,\\\[$(){}=]{4,}+(?![(\[])=*"),
    Pattern("user", None, " -u |--user ", "curl -u shop:hunter2",
        r"( (?:-u|--user) [\"']?[\w.@-]{1,100}+:)(?!\d+\b)[^\s\"'$]{4,}+"),
)  # fmt: skip
