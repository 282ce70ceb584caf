"""How the core says that a job is past a limit. Its callers put that into words."""

import math


class PastLimit(ValueError):
    """A `quantity`, such as "rows", is `found` outside the range from `least` to `most`."""

    def __init__(self, quantity: str, found: float, most: float, least: float = -math.inf) -> None:
        super().__init__(quantity, found, most, least)
        self.quantity, self.found, self.most, self.least = quantity, found, most, least


def check_limit(quantity: str, found: float, most: float, least: float = -math.inf) -> None:
    """Stop a job before it starts."""
    if not least <= found <= most:
        raise PastLimit(quantity, found, most, least)
