"""Logging in to the page, and making sure that a form was sent from it.

The cookie holds the secret of a session and not of the token, so logging out really ends it.
"""

import hmac

from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from streamfilter.server import rendering
from streamfilter.server.limits import form_of
from streamfilter.server.service import Caller, bearer_secret, service_of
from streamfilter.store.tokens import SESSION_SECONDS, digest_of

Form = ImmutableMultiDict[str, str]


def _cookie(request: Request) -> str:
    return f"session-{service_of(request).filter.name}"  # A host's ports share their cookies.


async def moderator(request: Request) -> Caller:
    """Whoever is logged in. A program may send a token instead."""
    service, session = service_of(request), request.cookies.get(_cookie(request))
    if bearer_secret(request.headers):
        caller = await service.bearer(request)
    elif session and (known := await service.caller_of_session(session)):
        caller, request.state.csrf = known, digest_of(f"csrf:{session}")
    else:
        raise HTTPException(401, "the login has ended; log in again" if session else "")
    request.state.caller = caller.must_be("moderator")
    return caller


async def _own_form(request: Request) -> Form:
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site:
        is_foreign = site not in ("same-origin", "none")
    else:  # Browsers leave that header out over plain HTTP.
        is_foreign = bool(origin and origin.partition("://")[2] != request.headers.get("host"))
    if is_foreign:
        raise HTTPException(403, "that form was sent from another site")
    fields = await form_of(request)
    return Form([(name, value.decode(errors="replace")) for name, value in fields])


async def moderator_with_form(request: Request) -> tuple[Caller, Form]:
    caller, form = await moderator(request), await _own_form(request)
    expected = getattr(request.state, "csrf", "")
    if expected and not hmac.compare_digest(form.get("csrf", "").encode(), expected.encode()):
        raise HTTPException(403, "that form is from another login or site; load the page again")
    return caller, form


def redirect(to: str) -> Response:
    return RedirectResponse(to, 303, rendering.HEADERS)


def _enter(request: Request, session: str) -> Response:
    response, is_secure = redirect("./"), request.scope["scheme"] == "https"
    response.set_cookie(
        _cookie(request), session, SESSION_SECONDS, secure=is_secure, httponly=True, samesite="lax"
    )
    return response


async def login_page(request: Request) -> Response:
    """The demo's link carries a session that it has made."""
    if not (session := request.query_params.get("session")):
        return rendering.page(request, "login", {"message": ""})
    if not await service_of(request).caller_of_session(session):
        raise HTTPException(401, "that link no longer works")
    if request.headers.get("sec-fetch-site") == "cross-site":
        raise HTTPException(403, "a link from another site cannot log you in")
    current = request.cookies.get(_cookie(request))
    if current and await service_of(request).caller_of_session(current):
        return redirect("./")  # Someone else's link must not change who is logged in.
    return _enter(request, session)


async def log_in(request: Request) -> Response:
    service, secret = service_of(request), (await _own_form(request)).get("token", "").strip()
    if not (caller := await service.caller(secret)):
        raise HTTPException(401, "that token is not known")
    caller.must_be("moderator")
    return _enter(request, await service.lookups.run(service.tokens.log_in, digest_of(secret)))


async def log_out(request: Request) -> Response:
    await moderator_with_form(request)
    service, response = service_of(request), redirect("login")
    await service.lookups.run(service.tokens.log_out, request.cookies.get(_cookie(request), ""))
    response.delete_cookie(_cookie(request))
    return response


ROUTES = [
    Route("/login", login_page),
    Route("/login", log_in, methods=["POST"]),
    Route("/logout", log_out, methods=["POST"]),
]
