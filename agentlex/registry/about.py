"""A scenario's `about` table, by which `agentlex list` groups and marks it."""

from typing import Literal

from agentlex.core.parameters import Configurable, parameter


class About(Configurable):
    topic: str = parameter("", "The heading that it is listed under")
    data: str = parameter("", "The data set that it needs")
    duration: Literal["seconds", "minutes", "hours"] = parameter("seconds", "Its time on two cores")
