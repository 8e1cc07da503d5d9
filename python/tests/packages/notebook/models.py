from typing import Literal

from openenv.core.env_server.types import Action, Observation
from pydantic import Field


class Note(Action):
    text: str
    times: int = Field(1, ge=1, le=3)
    ink: Literal["red", "blue"] = "blue"


class Page(Observation):
    lines: list[str]
    size: tuple[int, float]
