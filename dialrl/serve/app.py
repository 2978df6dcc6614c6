"""The HTTP calls, their OpenAPI description, and the page."""

import logging
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any, Self

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, ConfigDict, Field, model_validator

from dialrl import __version__
from dialrl.assistant.tracking import PADDING
from dialrl.demos.store import StoreError
from dialrl.serve.guard import MOST_BYTES, Guard, Refusal
from dialrl.serve.service import Service
from dialrl.text import tidy

MOST_CHARACTERS = 1000
_PAGE = Path(__file__).with_name("page")

Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]
# The assistant checks the rest, and allows for rounding in a confidence.
Hypothesis = Text | Annotated[tuple[Text, float], Field(strict=False)] | dict[str, Any]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Nothing(_Body):
    """An empty object."""


class UserTurn(_Body):
    """Give `text` or `acts`."""

    text: Text | None = None
    acts: Annotated[list[Hypothesis], Field(max_length=PADDING)] | None = Field(
        None,
        description='An n-best list. An entry is "inform(area=north)", ["inform(area=north)", 0.8]'
        ' or {"act": "inform", "slots": [["area", "north"]], "p": 0.8}.',
    )
    turn: Annotated[int, Field(ge=1)] | None = Field(
        None,
        description="Counts from 1. If it is sent again, the turn is answered and not retaken.",
    )
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "hello", "turn": 1}]})

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.text is None) == (self.acts is None):
            raise ValueError("give either text or acts")
        return self


class Rating(_Body):
    """Whether the user got what they wanted."""

    success: bool


class Opening(BaseModel):
    """A new dialogue. Whoever has its id can read it and go on with it."""

    id: str
    text: str = Field(description="The greeting.")
    card: str | None = Field(description="The user's task, if the server gives them out.")


class Answer(BaseModel):
    """The system's turn."""

    turn: int
    text: str
    act: str = Field(examples=["request(area)"])
    rows: list[dict[str, str]] = Field(description="The rows offered or described.")
    done: bool = Field(description="The dialogue has ended, and only a rating can follow.")


class Exchange(Answer):
    """The system's turn, and the user's before it."""

    user: dict[str, Any] = Field(description="`text` or `acts`, as sent.")


class Transcript(Opening):
    """A dialogue so far."""

    turns: list[Exchange]
    success: bool | None = Field(description="The rating, once there is one.")


class Problem(BaseModel):
    """Why a call was refused. It has changed nothing."""

    detail: str


_REFUSALS = {
    400: "The body cannot be decoded",
    401: "The token is missing or wrong",
    403: "The call comes from another site",
    404: "There is no such dialogue",
    408: "The body did not arrive",
    409: "The dialogue has ended, or this turn or rating contradicts an earlier one",
    410: "The dialogue's policy or table is no longer served",
    413: f"The body has more than {MOST_BYTES:,} bytes",
    415: "The body is not application/json",
    422: "The body has the wrong form, or names what the table lacks",
    429: "Too many requests from this address",
    507: "The store cannot be used, as when the disk is full",
}


def _refusals(*left_out: int) -> dict[int | str, dict[str, Any]]:
    kept = (status for status in _REFUSALS if status not in left_out)
    return {status: {"model": Problem, "description": _REFUSALS[status]} for status in kept}


def create_app(service: Service, token: str | None, rate: float) -> FastAPI:
    """The calls are coroutines that never wait, so they run one after another and need no lock."""
    app = FastAPIOffline(
        title="dialrl", version=__version__, redoc_url=None, redirect_slashes=False
    )
    app.add_middleware(Guard, token=token, rate=rate)

    @app.post("/dialogues", response_model=Opening, responses=_refusals(404, 409, 410))
    async def begin(body: Nothing | None = None) -> Any:
        """Begin a dialogue."""
        return service.begin()

    @app.post("/dialogues/{id}/turns", response_model=Answer, responses=_refusals())
    async def take_turn(id: str, body: UserTurn) -> Any:
        """Say something, and get the answer."""
        request = body.model_dump(mode="json", exclude={"turn"}, exclude_none=True)
        return service.take_turn(id, request, body.turn)

    @app.post("/dialogues/{id}/rating", response_model=Rating, responses=_refusals(410))
    async def rate_dialogue(id: str, body: Rating) -> Any:
        """Rate a dialogue, which ends it. The same rating may be sent again."""
        service.rate(id, body.success)
        return body

    @app.get("/dialogues/{id}", response_model=Transcript, responses=_refusals(409, 410))
    async def show(id: str) -> Any:
        """The turns so far."""
        return service.show(id)

    @app.delete("/dialogues/{id}", status_code=204, responses=_refusals(409, 410))
    async def delete(id: str) -> None:
        """Erase a dialogue from the store."""
        service.delete(id)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html")

    @app.exception_handler(RequestValidationError)
    async def wrong_form(_: Request, error: RequestValidationError) -> Response:
        first = max(error.errors(), key=lambda each: len(each["loc"]))  # the nearest to fitting
        where = tidy(".".join(map(str, first["loc"][:3])))[:80]
        return JSONResponse({"detail": f"{where}: {first['msg']}."}, 422)

    @app.exception_handler(StoreError)
    async def not_stored(_: Request, error: StoreError) -> Response:
        logging.getLogger("uvicorn.error").error(error)
        message = "The server cannot save this, so it was not taken. Try again later."
        return Refusal(HTTPStatus.INSUFFICIENT_STORAGE, message).response

    app.mount("/page", StaticFiles(directory=_PAGE))
    if token:
        description = app.openapi()  # which FastAPI keeps
        description["components"]["securitySchemes"] = {
            "token": {"type": "http", "scheme": "bearer"}
        }
        description["security"] = [{"token": []}]
    return app
