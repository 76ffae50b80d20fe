"""The child process that runs Apprise for one destination. `sending.py` starts it.

It reads lines of JSON: first the URL, then one notice after another. It answers each line with
null for success, or with the reason for the failure.
"""

import json
import logging
import re
import sys
from collections.abc import Iterable

# Apprise waits 4 s by default. A mobile link can take longer, and a notification that arrived
# after the sender gave up would be sent again.
NETWORK_TIMEOUT_S = 20.0
# Apprise's own log can quote the URL, so it is only matched against these and never passed on.
_REASONS = {
    r"error=(401|403)\b": "it refused the login (HTTP {}); check the token or password",
    r"error=(429)\b": "it has had too many messages (HTTP {})",
    r"error=([1-5]\d\d)\b": "it answered with HTTP status {}; check the URL",
    r"Exception: \((53[045]),": "it refused the login (SMTP {}); check the user and password",
    r"certificate verify failed": "its certificate is not trusted; check the URL and the clock",
    r"Connection error": "it cannot be reached; check the URL and the network",
}


def explain(log: Iterable[str]) -> str:
    text = "\n".join(log)
    for pattern, reason in _REASONS.items():
        if found := re.search(pattern, text):
            return reason.format(*found.groups())
    return "it did not take the message; check the URL and its recipients"


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr

    def answer(problem: str | None) -> None:
        print(json.dumps(problem), file=answers, flush=True)

    try:
        import apprise
    except ModuleNotFoundError as error:
        return answer(f"{error.name} is not installed; run Ethanose's installer again")
    apprise.URLBase.socket_connect_timeout = NETWORK_TIMEOUT_S
    apprise.URLBase.socket_read_timeout = NETWORK_TIMEOUT_S
    service = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Ethanose", app_desc="Ethanose"))
    # Unless it is in a list, Apprise splits the text at anything that looks like a second URL.
    if not service.add([json.loads(sys.stdin.readline())]):
        return answer("Apprise cannot use this URL; compare it with the service's page in its docs")
    answer(None)
    for line in sys.stdin:
        notice = json.loads(line)
        result = service.notify(
            title=notice["title"],
            body=notice["body"],
            notify_type="failure" if notice["urgent"] else "warning",
            body_format="text",
            log_level=logging.DEBUG,
        )
        answer(None if result else explain(entry.message for entry in result.logs()))
    return None


if __name__ == "__main__":
    main()
