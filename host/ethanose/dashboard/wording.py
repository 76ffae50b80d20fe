"""How the dashboard writes lengths of time and counts."""


def span(seconds: float) -> str:
    """Rounded down, so that "at least" before it is true: 45 s, 43 min, 1 h 33 min, 3 days."""
    minutes, hours = int(max(seconds, 0) // 60), int(seconds // 3600)
    if seconds < 120:
        return f"{int(max(seconds, 0))} s"
    if minutes < 60:
        return f"{minutes} min"
    if hours < 48:
        return f"{hours} h {minutes % 60} min" if minutes % 60 else f"{hours} h"
    return f"{hours // 24:,} days"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
