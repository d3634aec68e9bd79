"""Akismet's protocol, so that a comment plug-in needs only another endpoint and key."""

import codecs
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from streamfilter.errors import InputError, RejectedError
from streamfilter.operations.rates import HAM
from streamfilter.server.limits import form_of
from streamfilter.server.service import Caller, bearer_secret, service_of
from streamfilter.settings import UNSURE, Settings

HELP_HEADER = "X-akismet-debug-help"
THANKS = "Thanks for making the web a better place."

# Plug-ins also send their server's whole environment, cookies and all, which is not passed on.
_PASSED_ON = (
    *("blog", "permalink", "user_ip", "comment_type"),
    *("comment_author", "comment_author_email", "comment_author_url"),
)
_KEYS = ("api_key", "key")
_UNKNOWN_KEY = "the API key is not a token of this filter; `streamfilter tokens add` makes one"

Form = dict[str, bytes]


async def _read(request: Request) -> tuple[Caller | None, Form]:
    """Older clients send the key as the first part of the host name."""
    form = dict(await form_of(request))
    given = [form.pop(name, b"").decode(errors="replace").strip() for name in _KEYS]
    given += bearer_secret(request.headers), request.headers.get("host", "").partition(".")[0]
    return await service_of(request).caller(next(filter(None, given), "")), form


async def _comment(request: Request) -> tuple[Caller, Form]:
    caller, form = await _read(request)
    if caller is None:
        raise HTTPException(401, _UNKNOWN_KEY)
    if not caller.settings.text or not {HAM, "spam"} <= set(caller.settings.labels):
        raise InputError("this protocol needs a filter with a text field, and labels ham and spam")
    return caller, form


def _message(settings: Settings, form: Form) -> Form:
    names = {*_PASSED_ON, *settings.stored, *settings.copy, settings.tenant_field}
    fields = {name: value for name, value in form.items() if name in names}
    content = "comment_content" if "comment_content" in settings.text else settings.text[0]
    fields[content] = form.get("comment_content", b"")
    charset = form.get("blog_charset", b"").decode(errors="replace")
    return {name: _as_utf8(value, charset) for name, value in fields.items()}


def _as_utf8(value: bytes, charset: str) -> bytes:
    """Text that is valid UTF-8 is that, whatever the blog says, since some clients convert it."""
    for encoding in "utf-8", charset[:40]:
        with suppress(ValueError, LookupError):
            if codecs.lookup(encoding).name not in ("punycode", "idna"):  # Those are quadratic.
                return value.decode(encoding).encode()
    return value


async def verify_key(request: Request) -> Response:
    if (await _read(request))[0]:
        return PlainTextResponse("valid")
    return PlainTextResponse("invalid", headers={HELP_HEADER: _UNKNOWN_KEY})


async def comment_check(request: Request) -> Response:
    caller, form = await _comment(request)
    if form.get("comment_author") == b"akismet-guaranteed-spam":  # How plug-ins test themselves.
        return PlainTextResponse("true")
    if form.get("user_role") == b"administrator":
        return PlainTextResponse("false")
    message = caller.message(_message(caller.settings, form))
    [verdict] = await service_of(request).checks.ask([message])
    return PlainTextResponse("false" if verdict["label"] in (HAM, UNSURE) else "true")


async def _submit(request: Request, label: str) -> Response:
    caller, form = await _comment(request)
    caller.must_be("plugin", "moderator")
    service, message = service_of(request), caller.confined(_message(caller.settings, form))

    def teach() -> None:
        sent = service.client.label(label, message, source=caller.token.name)
        if reason := service.client.receipt(sent, timeout=service.timeout).reason:
            raise RejectedError(reason)

    is_test = form.get("is_test", b"").lower() not in (b"", b"0", b"false")
    if not is_test and any(message.get(name, b"").strip() for name in caller.settings.fields):
        await service.labelling.run(teach)
    return PlainTextResponse(THANKS)


async def submit_spam(request: Request) -> Response:
    return await _submit(request, "spam")


async def submit_ham(request: Request) -> Response:
    return await _submit(request, HAM)


ROUTES = [
    Route("/1.1/verify-key", verify_key, methods=["POST"]),
    Route("/1.1/comment-check", comment_check, methods=["POST"]),
    Route("/1.1/submit-spam", submit_spam, methods=["POST"]),
    Route("/1.1/submit-ham", submit_ham, methods=["POST"]),
]
