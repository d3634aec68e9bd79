"""What a rule is, and how one is made from what an operator typed. This does not load Numba."""

import hashlib
import ipaddress
import re
import unicodedata
from typing import Literal, NamedTuple

import orjson

from streamfilter.content import spelled
from streamfilter.errors import InputError

Kind = Literal["field", "domain", "phrase"]

LONGEST_PHRASE = 200
LONGEST_VALUE = 1000
_LONGEST_DOMAIN = 253
_AROUND_DOMAIN = re.compile(r"^(?:[a-z]+://|\*?\.|@)|\.?/?$")
_LABEL = r"[a-z0-9](?:[a-z0-9_-]{0,61}[a-z0-9])?"
_DOMAIN = re.compile(rf"(?:{_LABEL}\.)+(?=[a-z]){_LABEL}")
_TAG = re.compile(r"<[^<>]*>|&\w+;")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Rule(NamedTuple):
    """Gives `label` to each message that it matches, whatever the model says."""

    id: str
    label: str
    kind: Kind
    value: str
    field: str = ""
    """The field that a rule of the kind "field" reads."""
    tenant: str = ""
    """Empty for a rule that all tenants share."""
    expires: int = 0
    """In milliseconds since 1970, or 0 for never."""

    def has_expired(self, now_ms: int) -> bool:
        return 0 < self.expires <= now_ms


def new_rule(
    label: str,
    *,
    field: str | tuple[str, str] | None = None,
    domain: str | None = None,
    phrase: str | None = None,
    tenant: str = "",
    expires: int = 0,
) -> Rule:
    """A rule on one field (`"NAME=VALUE"` or a pair), one domain or one phrase.

    Its id depends only on the tenant and on what it matches, so adding it again replaces it.
    """
    if [field, domain, phrase].count(None) != 2:
        raise InputError("a rule takes exactly one of a field, a domain and a phrase")
    if not label:
        raise InputError("a rule needs a label")
    if not all(isinstance(each, str | None) for each in (label, domain, phrase)):
        raise InputError("a rule's label, domain and phrase are each one string")
    if not isinstance(expires, int) or not 0 <= expires < 1 << 53:
        raise InputError("a rule expires at a whole number of milliseconds since 1970, or 0")
    kind: Kind
    name = ""
    if field is not None:
        kind, (name, value) = "field", _field(field)
    elif domain is not None:
        kind, value = "domain", _domain(domain)
    else:
        kind, value = "phrase", _phrase(phrase or "")
    if _SURROGATE.search(label + tenant + name + value):
        raise InputError("a rule must be UTF-8 text")
    identity = [tenant, kind, name, _words(value) if kind == "phrase" else value]
    digest = hashlib.blake2b(orjson.dumps(identity), digest_size=8).hexdigest()
    return Rule(digest, label, kind, value, name, tenant, expires)


def _field(given: str | tuple[str, str]) -> tuple[str, str]:
    pair = given.partition("=")[::2] if isinstance(given, str) else given
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        pair = "", ""
    name, value = (each if isinstance(each, str) else spelled(each) or "" for each in pair)
    name, value = name.strip(), value.strip()
    if not (name and value):
        raise InputError("a field rule needs a name and a value, as in sender=alice")
    if max(len(name), len(value)) > LONGEST_VALUE:
        raise InputError(f"a field's name or value in a rule is up to {LONGEST_VALUE:,} characters")
    return name, value


def _domain(given: str) -> str:
    """In lower-case ASCII, as DNS has it."""
    if len(given) > LONGEST_VALUE:
        raise InputError(f"a domain is up to {_LONGEST_DOMAIN} characters")
    name = _AROUND_DOMAIN.sub("", given.strip().lower())
    if "/" in name:
        raise InputError(f"a domain rule cannot match a path; give only the host of {given!r}")
    try:
        name = name.encode("idna").decode()
        if _DOMAIN.fullmatch(name) and len(name) <= _LONGEST_DOMAIN:
            return name
        return str(ipaddress.IPv4Address(name))
    except ValueError:
        raise InputError(f"{given!r} is not a domain such as example.com") from None


def _phrase(given: str) -> str:
    phrase = " ".join(given.split())
    if len(phrase) > LONGEST_PHRASE:
        raise InputError(f"a phrase is up to {LONGEST_PHRASE} characters")
    if not any(map(str.isalnum, unicodedata.normalize("NFKC", _TAG.sub("", phrase)))):
        raise InputError("a phrase needs a word or a number; symbols and markup are not matched")
    return unicodedata.normalize("NFC", phrase)


def _words(phrase: str) -> str:
    """Without case and punctuation, which a match ignores. Other symbols can stand for letters."""
    plain = (" " if unicodedata.category(each)[0] == "P" else each for each in phrase.casefold())
    return " ".join("".join(plain).split())
