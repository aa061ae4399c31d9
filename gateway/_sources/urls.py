"""Recognises the URL of a store, and keeps its credentials out of messages."""

import re

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+://"
# A secret key may hold a slash, so a colon that no port follows also marks a login.
_LOGIN = r"(?:[^/?#]*@|[^/:?#[]*:(?!\d+(?:[/?#]|$))[^@]*@)?"
_URL = re.compile(rf"({_SCHEME})({_LOGIN})([^?]*)(.*)", re.DOTALL)
_IN_TEXT = re.compile(rf"{_SCHEME}[^\s'\"<>]*")
_SHORTEST_SECRET = 6


def scheme(text: str) -> str | None:
    found = _URL.match(text)
    return found[1].removesuffix("://").lower() if found else None


def shown(text: str) -> str:
    """Returns a URL without its login and its query, and any other text as it is."""
    found = _URL.match(text)
    return found[1] + found[3] if found else text


def last_name(url: str) -> str:
    return shown(url).rstrip("/").rpartition("/")[2]


def scrubbed(text: str, url: str) -> str:
    """Removes credentials from what a client says about that URL, or about a redirect from it."""
    from urllib.parse import unquote

    text = _IN_TEXT.sub(lambda found: shown(found[0]), text.replace(url, shown(url)))
    if found := _URL.match(url):
        values = (field.rpartition("=")[2] for field in found[4].lstrip("?").split("&"))
        parts = {*re.split("[:/@]", found[2]), *values}
        secrets = {form for part in parts for form in (part, unquote(part))}
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "***") if len(secret) >= _SHORTEST_SECRET else text
    return text
