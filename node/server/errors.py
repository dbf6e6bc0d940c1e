"""Errors as replies, in Mem0's shape: `{"detail": ...}`."""

import json
import logging
from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from mnemule import DiskFullError, MnemuleError, NotFoundError, StaleVersionError, UsageError
from mnemule.node.access.rights import ForbiddenError

HANDLED = (HTTPException, RequestValidationError, MnemuleError)
_CALLER_MISTAKES = ((ForbiddenError, 403), (NotFoundError, 404), (StaleVersionError, 409), (UsageError, 400))

logger = logging.getLogger("mnemule")


class _ErrorReply(JSONResponse):
    def render(self, content: Any) -> bytes:
        # As ASCII: a message may quote bad input, such as half a surrogate pair, that has no UTF-8 form.
        return json.dumps(content).encode()


def reply_to(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return _ErrorReply({"detail": error.detail}, error.status_code, _headers(request, error))
    if isinstance(error, RequestValidationError):
        # Without the input, which can be megabytes, or a NaN.
        problems = [{part: problem[part] for part in ("loc", "msg", "type")} for problem in error.errors()]
        return _ErrorReply({"detail": problems}, 422)
    if isinstance(error, ForbiddenError):
        _record(request, error)
    for kind, status in _CALLER_MISTAKES:
        if isinstance(error, kind):
            return _ErrorReply({"detail": str(error)}, status)
    # The reason may name paths, so it goes to the operator and not to the caller.
    request_id = request.state.request_id
    logger.error("Request %s failed: %s", request_id, error)
    code = "disk_full" if isinstance(error, DiskFullError) else "storage_failed"
    detail = "the store can't be read or written; the server's log says why"
    return _ErrorReply({"detail": detail, "code": code, "request_id": request_id}, 502)


def _record(request: Request, error: ForbiddenError) -> None:
    """Notes a denial in the audit trail. It names the route's pattern, since paths could use up the entries."""
    key, route = request.state.key, f"{request.method} {request.scope['route'].path}"
    request.state.caller.memory.record_denial(f"{route} with the API key {key.name!r}: {error}", user_id=key.user_id)


def _headers(request: Request, error: HTTPException) -> Mapping[str, str] | None:
    """Returns an error's headers. For a wrong method, Starlette names only those of the path's first route."""
    pattern = getattr(request.scope.get("route"), "path", None)
    if error.status_code == 405 and (methods := request.app.openapi()["paths"].get(pattern)):
        return {"Allow": ", ".join(sorted(methods)).upper()}
    return error.headers
