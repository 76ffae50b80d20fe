"""The dashboard's HTTP API, as an owner's script uses it."""

import json
from urllib.request import ProxyHandler, Request, build_opener


class Page:
    def __init__(self, dashboard):
        self._url, self._opener = dashboard.url, build_opener(ProxyHandler({}))

    def download(self, path, body=None):
        request = Request(self._url + path, body, {"content-type": "application/json"})
        with self._opener.open(request, timeout=120) as answer:
            return answer.read()

    def get(self, name):
        return json.loads(self.download(f"/api/{name}"))

    def post(self, action, **fields):
        self.download(f"/api/{action}", json.dumps(fields).encode())

    def add_model(self, content):
        return json.loads(self.download("/api/models", content))["id"]

    def units(self, field):
        return {entry["unit"]: entry[field] for entry in self.get("units")}

    def exposures(self, unit):
        """Oldest first."""
        return self.get(f"exposures?unit={unit}")[::-1]
