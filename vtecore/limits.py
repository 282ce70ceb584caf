"""How the core says that a job is past a limit. Its callers put that into words."""


class PastLimit(ValueError):
    """A `quantity`, such as "rows", is `found` to be above `most`."""

    def __init__(self, quantity: str, found: float, most: float) -> None:
        super().__init__(quantity, found, most)
        self.quantity, self.found, self.most = quantity, found, most


def check_limit(quantity: str, found: float, most: float) -> None:
    """Stop a job before it starts."""
    if found > most:
        raise PastLimit(quantity, found, most)
