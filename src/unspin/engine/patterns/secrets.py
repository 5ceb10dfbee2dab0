"""Secrets that no name gives away. Group 1 of each pattern is what comes before the secret, and is kept.

A row means whether it is still used for masking.
"""

from unspin.engine.patterns.pattern import Pattern

_BODY = "q7Lm2Xw9" * 6
_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|secret|private|account)[_-]?key)"
)
_KEY_BODY = r"(?:[A-Za-z0-9+/=\s]|\\[nr]|(?<=Proc)-|(?<=DEK)-|-(?!----)|[:,])"

# Ledgers hold hashes of commands as these rows mask them, so none may ever change, move or be added.
FIRST_RELEASE = (
    Pattern("private-key", True, "private key", "-----BEGIN RSA PRIVATE KEY-----\nMIIE",
        rf"(-----BEGIN [A-Z ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----)(?>{_KEY_BODY}*)"),
    # The body of a key whose first line was cut off, or that was printed with line numbers.
    Pattern("key-body", True, "private key", f"{_BODY}\n-----END PRIVATE KEY-----",
        r"(^|[\s|:>→]|\\n)[A-Za-z0-9+/]{40,}+={0,2}"),
    Pattern("url-password", False, "://", "postgres://shop:hunter2@db",
        r"(://[^\s/:@]{0,200}+:)[^\s/]{1,400}(?=@)"),
    Pattern("url-token", True, "://", f"https://{_BODY}@example.org", r"(://)[\w.~%-]{20,400}+(?=@)"),
    Pattern("url-signature", True, "key=|sig=|signature=", f"/a?sig={_BODY}",
        r"(?i)([?&](?:[\w-]{0,20}-)?(?:key|sig|signature)=)[\w.~%+/=-]{12,}+"),
    Pattern("key-variable", False, "_key|_pass|_pwd|_pat", "MAPS_KEY=hunter22",
        r"(_(?:KEY|PASS|PWD|PAT)(?:=|: )[\"']?)(?!\[masked\])[^\s\"'$&;\\]{8,}+"),
    Pattern("mysql", False, "mysql|mariadb", "mysql -u root -phunter2",
        r"(\b(?:mysql|mariadb)[^\n|;&]{0,200}? -p[\"']?)[^\s\"'$]{3,}+"),
    Pattern("bearer", True, "bearer ", f"Bearer {_BODY}",
        r"(?i)(\bbearer )(?=[\w.~+/-]{0,200}?[\d_-]|\w{20})[\w.~+/=-]{8,}+"),
    Pattern("header", False, "authorization|cookie", "Cookie: id=hunter2",
        r"(?i)((?:authorization|cookie)\\?[\"']?: ?\\?[\"']?(?>(?:basic |token |bearer )?))"
        r"[^\s\"'\\\[]{8,}+"),
    Pattern("sk", True, "sk-|k_live_|k_test_", f"sk-{_BODY}", r"()\b(?:sk-|[sr]k_(?:live|test)_)[\w-]{16,}+"),
    Pattern("git-host", True, "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|glpat-", f"ghp_{_BODY}",
        r"()\b(?:gh[pousr]_|github_pat_|glpat-)[\w-]{16,}+"),
    Pattern("slack", True, "xox|xapp-", f"xoxb-{_BODY}", r"()\b(?:xox[a-z]|xapp)-[\w-]{10,}+"),
    Pattern("aws", True, "akia|asia", f"AKIA{_BODY[:16].upper()}", r"()\bA[KS]IA[A-Z0-9]{16}\b"),
    Pattern("google", True, "aiza|ya29.", f"AIza{_BODY}", r"()\b(?:AIza|ya29\.)[\w-]{30,}+"),
    Pattern("registry", True, "npm_|hf_|pypi-|gsk_|xai-", f"npm_{_BODY}",
        r"()\b(?:(?:npm_|hf_|gsk_|xai-)[A-Za-z0-9]{30,}+|pypi-Ag[\w-]{30,}+)"),
    Pattern("jwt", True, "eyj", f"eyJ{_BODY}.{_BODY}.", r"()(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"),
    Pattern("slack-hook", True, "hooks.slack.com", "hooks.slack.com/services/T0",
        r"(hooks\.slack\.com/services/)[\w/]++"),
    Pattern("quoted-value", False, "passw|passphrase|secret|token|credential|key", '"api_key": "hunter2"',
        rf"(?i)({_SECRET_NAME}\\?[\"']?(?: ?= ?|: ?)\\?[\"'])(?!\[masked\])[^\"'\n\\]{{4,400}}+"),
    # Unquoted after a colon it is often prose ("unexpected token: foo"), so the value must hold a digit.
    Pattern("bare-value", False, "passw|passphrase|secret|token|credential|key", "--password hunter2",
        rf"(?i)({_SECRET_NAME}(?:=| = (?=\S{{0,80}}\d)|: ?(?=\S{{0,80}}\d))|--{_SECRET_NAME} (?!-)"
        r"|password: )"
        r"[^\s\"'&;,\\\[$(){}=]{4,}+(?![(\[])=*"),
    Pattern("user", False, " -u |--user ", "curl -u shop:hunter2",
        r"( (?:-u|--user) [\"']?[\w.@-]{1,100}+:)(?!\d+\b)[^\s\"'$]{4,}+"),
)  # fmt: skip

_VALUE = r"""(?>(?:\\?'[^'\n]*+'|\\?"[^"\n]*+"|\\ |[^\s'"])+)"""
_WORD = r"(?!-)" + _VALUE
# Between two arguments, on a command line or in a list.
_GAP = r"""(?: |\\?["'], ?\\?["'])"""
_QUOTE = r"""\\?["']"""
_IN_QUOTES = r"""[^"'\n]{1,200}+"""
_REST = r"[^\n|;&]{0,300}?"


def _option(programs: str, option: str, sample: str) -> Pattern[bool]:
    """An option that takes a secret, though its name does not say so."""
    option = option.replace(" ", _GAP)
    form = rf"""(\b(?:{programs})\b{_REST}{_GAP}(?:{option}))(?:(?<=["'])[^"'\n]++|{_WORD})"""
    return Pattern(sample.split()[0], True, programs, sample, form)


# Secrets known by where they stand.
PLACES = (
    Pattern("address", True, "://", "postgres://shop:a/b@c@db/orders",
        r"(://[^\s/:]{0,200}+:)(?!\d{1,5}/)[^\s\"]{1,400}(?=@[\w\[$/{-])"),
    Pattern("bare-address", True, "@", "shop:hunter2@tcp(db)/orders",
        r"((?<![^\s\"'=])(?!mailto|npm|image)\w{1,40}:)(?!//)[^\s\"'/]{3,100}"
        r"(?=@(?:tcp\(|unix\(|[\w.-]{1,100}+[:/]\w))(?!@sha256)"),
    Pattern("oracle", True, "sqlplus|oracle|expdp|impdp|rman", "sqlplus shop/hunter2@db",
        r"(\b(?:(?:sqlplus|expdp|impdp|rman)(?: -\w+| target)? |oracle:thin:)\w{1,40}/)[^\s@]++"),
    _option("mysql|mariadb|mysqldump|mysqladmin|7z|7za|unrar|rar", "-p", "mysql -u root -phunter2"),
    _option("login|sshpass|mongo|mongosh|mongodump|mongorestore|cqlsh|xfreerdp", "-p |-p|/p:",
        "sshpass -p hunter2"),
    _option("redis-cli|valkey-cli", "-a |(?i:auth) ", "redis-cli -a hunter2"),
    _option("sqlcmd|bcp|isql|osql|zip|unzip|mosquitto_pub|mosquitto_sub|ipmitool", "-P |-P",
        "sqlcmd -P hunter2"),
    _option("ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami|-generic-password", "-w ",
        "ldapadd -w hunter2"),
    _option("openssl", r"-[kK] |-pass\w* pass:|passwd (?>(?:-\w+ )?)", "openssl enc -k hunter2"),
    _option("ssh-keygen", "-[NP] ", "ssh-keygen -N hunter2"),
    _option("snmpwalk|snmpget|snmpset", "-[cAX] ", "snmpwalk -c hunter2"),
    _option("smbclient|rpcclient", r"-U ?[^\s%]{1,80}%", "smbclient -U shop%hunter2"),
    _option("curl", "-b ", "curl -b id=hunter2"),
    _option("useradd|usermod", "-p ", "useradd -p hunter2"),
    _option("mysqladmin|nmcli|rclone", "password |pass ", "nmcli dev wifi connect Home password hunter2"),
    _option("lftp", r"-u [^\s,]{1,80},", "lftp -u shop,hunter2"),
    Pattern("user", True, " -u| -a |-user|-auth", "curl -u shop:hunter2",
        r"""( (?:-[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =])(?:(?P<quote>["'])|)[\w.@\\-]{0,100}+:)"""
        r"""(?!\d+\b|//|\w+:)(?(quote)[^\n"']++|[^\s"']{3,}+)"""),
    Pattern("after-user", True, " -p ", "tool -u shop -p hunter2",
        rf"( (?:-u|--user(?:name)?) \S{{1,80}} -p )(?![\d:.]+\b){_WORD}"),
    Pattern("after-name", True,
        "htpasswd|add_user|change_password|wpa_passphrase|net user|vault login|securestring",
        "htpasswd -b users shop hunter2",
        r"((?:htpasswd -\w*b\w* (?>(?:-\w+ )*)(?:\S+ (?=\S+ [^\s|>&;]))?\S+"
        r"|(?:add_user|change_password|wpa_passphrase|net user) \S+"
        rf"|vault login|(?i:ConvertTo-SecureString(?: -String)?)) ){_WORD}"),
    Pattern("sql", True, "identified ", "CREATE USER shop IDENTIFIED BY 'hunter2'",
        rf"(?i)(\bidentified (?:with \S+ )?(?:by|as) (?>(?:password )?))"
        rf"(?:(?<=(?-i:BY) )|(?=\\?['\"])){_WORD}"),
    Pattern("redis", True, "auth ", "AUTH hunter2", r"(?m)((?:^|> )AUTH )\S++(?: \S++)?$"),
    Pattern("netrc", True, "password", "machine db login shop password hunter",
        r"(\b(?:login|machine|user) \S{1,100}\s{1,20}password )\S++(?![^\n]{0,3} (?!machine|login)[a-z])"),
    Pattern("login-call", True, "auth|login|credential", 'HTTPBasicAuth("shop", "hunter2")',
        r"""(?i)((?:auth|login|authenticate|credentials?)(?: ?= ?)?\(\\?["']?[^\s,()]{1,100}, ?\\?["'])"""
        r"""[^"'\n]{1,200}+(?=["'])"""),
    Pattern("third-argument", True, "connect", 'mysqli_connect("db", "shop", "hunter2")',
        rf"(?i)(connect(?:ion)?\([^,()\n]{{1,200}}, ?{_QUOTE}[\w.@-]{{1,60}}{_QUOTE}, ?{_QUOTE})"
        rf"{_IN_QUOTES}"),
    Pattern("signing-key", True, "jwt.|hmac", 'jwt.sign(claims, "hunter2")',
        r"(?i)((?:jwt\.(?:sign|verify|encode|decode)|createhmac)\((?:\{[^{}\n]{0,200}\}|[^,\n]{1,100}), ?"
        rf"{_QUOTE}){_IN_QUOTES}"),
    Pattern("typed", True, "assw", "page.getByLabel('Password').fill('hunter2')",
        r"(?i)(assw(?:or)?d(?:[^\n]{0,80}?(?:\.(?:fill|type|send_?keys|setvalue)\("
        r"|[\"'](?:text|value)\\?[\"']: ?)"
        rf"|[^\n]{{0,20}}\s{{1,20}}send (?:-- )?"
        rf"|\\?\" \{{[^{{}}]{{0,300}}?default += +)"
        rf"{_QUOTE}){_IN_QUOTES}"),
    Pattern("filled", True, "passw", 'page.fill("#password", "hunter2")',
        rf"(?i)(\.(?:fill|type)\([^,\n]{{0,80}}passw[^,\n]{{0,80}}, ?{_QUOTE}){_IN_QUOTES}"),
    Pattern("inserted", True, "insert into", "INSERT INTO users (name, password) VALUES ('shop', 'hunter2')",
        r"(?i)(insert into \S{1,100} ?\((?=[^()]{0,400}(?:passw|secret|token|api_?key))[^()]{1,400}\)\s{0,20}"
        r"values\s{0,20})\([^;]{1,4000}+"),
    Pattern("set-password", True, "set password", "SET PASSWORD FOR shop = 'hunter2'",
        rf"(?i)(set password for \S{{1,100}} ?= ?){_VALUE}"),
    Pattern("value-first", True, "value:", "value: hunter2\nname: DB_PASSWORD",
        r"(\bvalue: )[^\n]{1,400}+(?=\n {0,40}name: \w{0,60}?(?:PASS|SECRET|TOKEN|KEY))"),
    Pattern("router", True, "enable |username |community |wpa-psk|pre-shared-key", "enable secret 0 hunter2",
        r"(?m)(^[ \t]{0,20}(?:(?:enable|username \S{1,60}(?: privilege \d+)?) (?:secret|password)(?: \d)?"
        r"|snmp-server community|wpa-psk|pre-shared-key) )\S++"),
    Pattern("query-key", True, "?", f"/weather?app={'0f' * 16}",
        r"([?&](?![\w-]{0,30}?(?:sha|hash|commit|ref|rev|digest|sum|etag|md5))[\w-]{1,40}=)[\da-fA-F]{32,}+\b"),
    Pattern("pgpass", True, ":5432:|:*:", "db:5432:orders:shop:hunter2",
        r"(:(?:5432|\*):[\w*-]+:[\w*.-]+:)[^\s\"']++"),
    Pattern("password-hash", True, "$1$|$2a$|$2b$|$2y$|$5$|$6$|$y$|$apr1$|$argon2",
        "shop:$6$salt$hashhashhash",
        r"((?<!\w)\$(?:[156y]|2[aby]|apr1|argon2\w*)\$)[\w./$=,+]{12,}+"),
    Pattern("kubernetes", True, "kind: secret", "kind: Secret\ndata:\n  db: aHVudGVy",
        r"(?m)(^[ \t]*+(?:data|stringData):\n)(?P<indent>[ \t]++)[^\n]*+(?>(?:\n(?P=indent)[^\n]*+)*)"),
    Pattern("webhook", True, "hook|hc-ping|api.telegram", "https://chat.example.org/api/webhooks/12/abc",
        r"(https?://(?:[\w.-]{0,60}?(?:hooks?|hc-ping)\.[\w.-]{1,100}+/|api\.telegram\.org/bot"
        r"|[\w.:/-]{1,100}?/(?:web)?hooks?/))(?=[^\s\"']{0,100}\d)[^\s\"'<>\\)]{6,}+"),
)  # fmt: skip

# The last line of defence: most of these are also random enough, or given to a telling name.
PREFIXES = (
    Pattern("prefixed", True,
        "whsec_|shpat_|shpss_|dop_v1_|dapi|sntry|lin_api_|ntn_|sbp_|pat-|glsa_|dckr_pat_|key-|pul-",
        f"whsec_{_BODY}",
        r"()\b(?:whsec_|shp(?:at|ss)_|dop_v1_|dapi|sntry[su]_|lin_api_|ntn_|sbp_|pat-(?:na|eu)1-"
        r"|glsa_|dckr_pat_|key-|pul-)"
        r"(?=[a-zA-Z_]{0,30}\d)[\w+/=-]{20,}+"),
    Pattern("dotted", True, "sg.|hvs.|dp.pt.|dp.st.|pmak-|age-secret-key-", f"SG.{_BODY}.{_BODY}",
        r"()\b(?:SG\.|hvs\.|dp\.[ps]t\.|PMAK-|AGE-SECRET-KEY-)[\w.-]{20,}+"),
    Pattern("tagged-hex", True, "_", f"sqp_{'0f' * 20}",
        r"((?<![\w/.-]))(?!(?:sha|md|git|rev|id|tmp|req|msg|run|job|call|resp|ses|fc|rs)\d*_)"
        r"[a-z]{2,6}_[\da-f]{32,}+\b(?![./])"),
    Pattern("product-key", True, "-", "Q7LM2-XW9Q7-LM2XW-9Q7LM",
        r"((?<![\w-]))(?=[\d-]{0,20}[A-Z])(?=[A-Z-]{0,20}\d)(?:[A-Z\d]{4,6}-){3,7}[A-Z\d]{4,6}(?![\w-])"),
    Pattern("suffixed", True, "-us", f"{'0f' * 16}-us6", r"()\b[\da-f]{32}-us\d\d?\b"),
)  # fmt: skip
