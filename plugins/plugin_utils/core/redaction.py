"""Keep secrets out of what is shown or stored."""

import base64
import json
import math
import re
import shlex
from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote

_OF_A_SECRET = (
    r"passw(?:or)?d|passphrase|secret|token|credential|(?:api|access|private|product|license)_?key|pidkey"
)
# A variable with such a name holds a secret, unless the name says that it holds a place or a switch.
_SECRET_NAME = re.compile(
    rf"(?i)(?:.*(?:{_OF_A_SECRET}|_pass$|_pwd?$|_key$)|vault_)(?!.*(?:file|path|dir|prompt)$)"
)
_MIN_SECRET_LENGTH = 4
# The user and password of a URL, the token of a conda channel, and a signed URL's query.
_IN_URL = re.compile(r"(?<=://)[^/\s\"]+(?=@)|(?<=/t/)[\w-]{16,}(?=/)")
_QUERY = re.compile(r"(https?://[^\s\"?]+\?)[^\s\"\\]+")
# As programs log their command lines, properties and headers.
_ASSIGNED = re.compile(
    rf"""(?i)((?:{_OF_A_SECRET})\w{{0,30}}["']?[ \t]*[=:][ \t]*|--(?:{_OF_A_SECRET})[ \t]+|Authorization: \w+ )"""
    r"""(?:"[^"\n]*"|'[^'\n]*'|\S+)"""
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.match(name))


def secrets_in(value: Any, is_secret: bool = False) -> Iterator[str]:
    """In JSON data: all under a key that names a secret, and the secret parts of URLs."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secrets_in(item, is_secret or is_secret_name(str(key)))
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, is_secret)
    elif is_secret and str(value).lower() not in ("none", "true", "false"):
        yield str(value)
    elif isinstance(value, str) and "://" in value:
        yield from (unquote(login.rpartition(":")[2]) for login in _IN_URL.findall(value))


def _in_base64(secret: str) -> Iterator[str]:
    """Wherever it begins within a longer text, less the characters that depend on its neighbours."""
    data = secret.encode(errors="replace")
    for before in range(3):
        encoded = base64.b64encode(bytes(before) + data).decode()
        yield encoded[math.ceil(before * 4 / 3) : (before + len(data)) * 4 // 3]


def _spellings(secret: str) -> set[str]:
    """As a shell, JSON, Python, a URL or a header quotes it, and each line of a key."""
    if len(secret.strip()) < _MIN_SECRET_LENGTH:
        return set()
    quoted = (shlex.quote(secret).strip("'"), json.dumps(secret)[1:-1], repr(secret)[1:-1])
    data = secret.encode(errors="replace")
    encoded = (quote(data), quote(data, safe=""), quote_plus(data), *_in_base64(secret))
    spellings = (secret, *quoted, *encoded, *secret.splitlines())
    return {text for text in spellings if len(text.strip()) >= _MIN_SECRET_LENGTH}


def without_login(url: str) -> str:
    """Less its login and its query, which may be a token. The downloader finds a login in ~/.netrc."""
    return re.sub(r"(?<=://)[^/]+@|\?.*", "", url)


def redact(text: str) -> str:
    return _QUERY.sub(r"\1***", _IN_URL.sub("***", text)) if "://" in text else text


def scrub(data: Any, secrets: Collection[str] = ()) -> Any:
    """JSON data, less these secrets and all that looks like one."""
    longest_first = sorted({text for secret in secrets for text in _spellings(secret)}, key=len, reverse=True)

    def clean(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: clean(value) for key, value in part.items()}
        if isinstance(part, list):
            return [clean(item) for item in part]
        if not isinstance(part, str):
            return part
        for secret in longest_first:
            part = part.replace(secret, "***")
        return _ASSIGNED.sub(r"\1***", redact(part))

    return clean(data)
