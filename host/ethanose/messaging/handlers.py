"""Finding the handlers whose topic filters match a topic."""

from collections import defaultdict
from collections.abc import Callable, Mapping

Handler = Callable[[str, bytes, bool], object]  # takes the topic, the payload and `retained`


class Handlers:
    """Unlike paho's matcher, this knows `$share/<group>/`, and looks at few filters a message."""

    def __init__(self, by_filter: Mapping[str, Handler]) -> None:
        self._by_last_level: defaultdict[str, list[tuple[list[str], Handler]]] = defaultdict(list)
        for pattern, handler in by_filter.items():
            self.add(pattern, handler)

    def add(self, pattern: str, handler: Handler) -> None:
        wanted = pattern.split("/")
        if wanted[0] == "$share":
            del wanted[:2]
        self._by_last_level["+" if wanted[-1] == "#" else wanted[-1]].append((wanted, handler))

    def of(self, topic: str) -> list[Handler]:
        levels, filters = topic.split("/"), self._by_last_level
        candidates = *filters.get(levels[-1], ()), *filters.get("+", ())
        return [handler for wanted, handler in candidates if _matches(wanted, levels)]


def _matches(wanted: list[str], levels: list[str]) -> bool:
    if wanted[-1] == "#":
        wanted, levels = wanted[:-1], levels[: len(wanted) - 1]
    return len(wanted) == len(levels) and all(
        want == "+" or want == level for want, level in zip(wanted, levels, strict=True)
    )
