"""The OpenAPI document. Tests hold the routes to it."""

from collections.abc import Mapping
from typing import Any

from streamfilter import __version__
from streamfilter.operations.review.listing import KINDS
from streamfilter.server.limits import MAX_LIST, MAX_NAMES

Node = dict[str, Any]

MOST_GROUPS = 500

_REFUSALS = {
    400: "The request is not valid.",
    401: "There is no token, or it is not known.",
    403: "The token's role does not allow this.",
    404: "No message of the token's tenant has that entry.",
    413: "The body, the list or a message is too large.",
    422: "A worker rejected it.",
    503: "Redis or the workers are away, or too many requests are waiting.",
}


def _of(type: str | list[str], description: str = "", **more: Any) -> Node:
    return {"type": type, **more} | ({"description": description} if description else {})


def _object(required: str = "", /, **properties: Node) -> Node:
    return _of("object", properties=properties, required=required.split())


def _named(schema: str) -> Node:
    return {"$ref": f"#/components/schemas/{schema}"}


def _one_or_list(schema: str) -> Node:
    return {"oneOf": [_named(schema), _of("array", items=_named(schema), maxItems=MAX_LIST)]}


_TEXT = _of("string")

_SCHEMAS = {
    "Message": _object(id=_of(["string", "number", "null"]), text=_of(["string", "number", "null"]))
    | {
        "description": "A message's fields, by the names that the filter declares.",
        "maxProperties": MAX_NAMES,
        "examples": [{"id": "m1", "text": "You have won a prize"}],
    },
    "Verdict": _object(
        "id entry label guess probability model",
        id=_of("string", "The message's `id`, or else `entry` again."),
        entry=_of("string", "Names the message in feedback."),
        label=_of("string", "What to act on: a label of the filter, or `unsure`."),
        guess=_of(["string", "null"], "The most probable label."),
        probability=_of(["number", "null"], "That of `guess`."),
        model=_of("integer", "The revision that scored it."),
        reason=_of("string", "Why it is unsure."),
        like=_of("string", "The example that decided it, of which the message is a near copy."),
        rule=_of("string", "The rule that set `label`."),
        tenant=_TEXT,
    ),
    "Feedback": _object(
        action=_of("string", enum=["learn", "report", "forget"], default="learn"),
        label=_of("string", examples=["spam", "ham"]),
        entry=_of("string", "From a verdict. Without it, give the message's fields."),
        id=_TEXT,
        text=_TEXT,
        source=_of("string", "For a report, the end user who made it."),
    )
    | {"examples": [{"label": "spam", "text": "You have won a prize"}]},
    "Receipt": _object(
        "feedback id outcome model",
        feedback=_TEXT,
        id=_TEXT,
        outcome=_TEXT,
        model=_of("integer"),
        removed=_of("integer", "For a forget, how many examples went."),
    ),
    "Group": _object(
        "kind count id fields time",
        kind=_of("string", enum=list(KINDS)),
        count=_of("integer", "How many near copies it stands for."),
        id=_TEXT,
        entry=_of("string", "For an unsure verdict or an audit item."),
        ids=_of("array", "Of all the copies, if they are reported or doubted.", items=_TEXT),
        tenant=_TEXT,
        fields=_of("object", "Those of one of the copies.", additionalProperties=_TEXT),
        time=_of("number", "Seconds since 1970."),
        label=_of("string", "The verdict, or what was reported or is doubted. Not for an audit."),
    ),
    "Queue": _object(
        "groups totals",
        groups=_of("array", "The largest first.", items=_named("Group")),
        totals=_of("object", "Groups of each kind.", additionalProperties=_of("integer")),
    ),
    "Comment": _object(
        api_key=_of("string", "A token's secret. It may also be the host name's first part."),
        comment_content=_TEXT,
        comment_author=_TEXT,
        blog=_TEXT,
        user_ip=_TEXT,
    ),
    "Error": _object("error", error=_of("string", "The cause, then the remedy.")),
}


def _content(media: str, schema: Node) -> Node:
    return {"content": {media: {"schema": schema}}}


def _responses(media: str, answer: Node, error: Node, refusals: tuple[int, ...]) -> Node:
    answers: Mapping[int, str] = {200: "Done."} | {status: _REFUSALS[status] for status in refusals}
    return {
        str(status): {"description": text} | _content(media, answer if status == 200 else error)
        for status, text in answers.items()
    }


def _json(summary: str, body: Node | None, answer: Node, *refusals: int, **more: Any) -> Node:
    media = "application/json"
    if body:
        more["requestBody"] = {"required": True} | _content(media, body)
    responses = _responses(media, answer, _named("Error"), refusals)
    return {"post" if body else "get": {"summary": summary, "responses": responses, **more}}


def _akismet(summary: str, *refusals: int) -> Node:
    form = _content("application/x-www-form-urlencoded", _named("Comment"))
    responses = _responses("text/plain", _TEXT, _TEXT, (400, *refusals, 403, 413, 503))
    return {"post": {"summary": summary, "requestBody": form, "responses": responses, **_OPEN}}


_OPEN: Node = {"security": []}
_ALWAYS = 401, 403, 503
_TENANT = {"name": "tenant", "in": "query", "schema": _of("string", "For a token with no tenant.")}
_QUEUE_PARAMETERS = [
    _TENANT,
    {"name": "kind", "in": "query", "schema": _of("string", enum=list(KINDS))},
    {"name": "limit", "in": "query", "schema": _of("integer", minimum=1, maximum=MOST_GROUPS)},
]

_PATHS = {
    "/v1/check": _json(
        "Get the verdict on a message, or on each of a list",
        *(_one_or_list("Message"), _one_or_list("Verdict"), *_ALWAYS, 400, 413, 422),
    ),
    "/v1/feedback": _json(
        "Label, report or forget a message",
        *(_named("Feedback"), _named("Receipt"), *_ALWAYS, 400, 404, 413, 422),
    ),
    "/v1/review": _json(
        "The review queue", None, _named("Queue"), *_ALWAYS, 400, parameters=_QUEUE_PARAMETERS
    ),
    "/v1/status": _json(
        "What `streamfilter status --json` gives; for a tenant, only what is that tenant's",
        *(None, _of("object"), *_ALWAYS),
        parameters=[_TENANT],
    ),
    "/1.1/verify-key": _akismet("Akismet: `valid` or `invalid`"),
    "/1.1/comment-check": _akismet("Akismet: `true` for spam, else `false`", 401, 422),
    "/1.1/submit-spam": _akismet("Akismet: label a comment spam", 401, 422),
    "/1.1/submit-ham": _akismet("Akismet: label a comment ham", 401, 422),
    "/healthz": _json("Whether the server runs, whatever Redis does", None, _of("object"), **_OPEN),
}

DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "streamfilter", "version": __version__},
    "security": [{"token": []}],
    "paths": _PATHS,
    "components": {
        "schemas": _SCHEMAS,
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    },
}
