"""A part of a result that is computed when it is first wanted."""

from collections.abc import Callable


class Deferred[T]:
    """A value that is computed at most once. It pickles if ``compute`` does."""

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute: Callable[[], T] | None = compute

    def get(self) -> T:
        """Give the value, and let go of what it was computed from."""
        if (compute := self._compute) is not None:
            self._value, self._compute = compute(), None
        return self._value
