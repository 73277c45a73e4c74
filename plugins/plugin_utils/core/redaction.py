"""Remove secrets from everything that debuglab prints or stores."""

import base64
import json
import math
import re
import shlex
from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote

_SECRET_WORDS = (
    r"passw(?:or)?d|passphrase|secret|token|credential|(?:api|access|private|product|license)_?key|pidkey"
)
# A variable whose name matches this pattern holds a secret. Names that end in file, path, dir or prompt do not match.
_SECRET_NAME = re.compile(
    rf"(?i)(?:.*(?:{_SECRET_WORDS}|_pass$|_pwd?$|_key$)|vault_)(?!.*(?:file|path|dir|prompt)$)"
)
_MIN_SECRET_LENGTH = 4
# These patterns match the user and password in a URL, the token of a conda channel, and the query of a signed URL.
_IN_URL = re.compile(r"(?<=://)[^/\s\"]+(?=@)|(?<=/t/)[\w-]{16,}(?=/)")
_QUERY = re.compile(r"(https?://[^\s\"?]+\?)[^\s\"\\]+")
# This pattern matches a secret in a logged command line, property or HTTP header, such as `token=VALUE`.
_ASSIGNED = re.compile(
    rf"""(?i)((?:{_SECRET_WORDS})\w{{0,30}}["']?[ \t]*[=:][ \t]*|--(?:{_SECRET_WORDS})[ \t]+|Authorization: \w+ )"""
    r"""(?:"[^"\n]*"|'[^'\n]*'|\S+)"""
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.match(name))


def secrets_in(value: Any, is_secret: bool = False) -> Iterator[str]:
    """Yield the secrets in JSON data: all values under a key with a secret's name, and credentials in URLs."""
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


def _base64_forms(secret: str) -> Iterator[str]:
    """Yield the three forms that the secret can have inside a longer base64 text.

    Each form omits the first and last characters if they depend on the bytes around the secret.
    """
    data = secret.encode(errors="replace")
    for before in range(3):
        encoded = base64.b64encode(bytes(before) + data).decode()
        yield encoded[math.ceil(before * 4 / 3) : (before + len(data)) * 4 // 3]


def _encoded_forms(secret: str) -> set[str]:
    """Return the forms in which the secret can appear in output.

    The forms are the secret as quoted for a shell, JSON, Python, a URL or an HTTP header, and each line of a secret
    that has several lines.
    """
    if len(secret.strip()) < _MIN_SECRET_LENGTH:
        return set()
    quoted = (shlex.quote(secret).strip("'"), json.dumps(secret)[1:-1], repr(secret)[1:-1])
    data = secret.encode(errors="replace")
    encoded = (quote(data), quote(data, safe=""), quote_plus(data), *_base64_forms(secret))
    forms = (secret, *quoted, *encoded, *secret.splitlines())
    return {text for text in forms if len(text.strip()) >= _MIN_SECRET_LENGTH}


def without_login(url: str) -> str:
    """Return the URL without its user, password and query, because the query may contain a token.

    The downloader reads the user and password from ~/.netrc instead.
    """
    return re.sub(r"(?<=://)[^/]+@|\?.*", "", url)


def redact(text: str) -> str:
    return _QUERY.sub(r"\1***", _IN_URL.sub("***", text)) if "://" in text else text


def scrub(data: Any, secrets: Collection[str] = ()) -> Any:
    """Return a copy of the JSON data with *** in place of these secrets and of any text that looks like a secret."""
    longest_first = sorted(
        {text for secret in secrets for text in _encoded_forms(secret)}, key=len, reverse=True
    )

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
