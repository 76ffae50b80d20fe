"""A webhook server and an SMTP server on loopback, which keep the notifications that they get."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from support.broker import reserve_port

SECRET = "s3cr3t-t0ken"


class _Destination:
    """It has its port from the start, but is down until `start`. `got` holds (title, body)."""

    def __init__(self):
        self._holder = reserve_port()
        self.port = self._holder.getsockname()[1]
        self.got, self._server = [], None

    @property
    def titles(self):
        return [title for title, _ in self.got]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._server:
            self.stop()
        self._holder.close()


class Webhook(_Destination):
    """`answer(title)` gives the HTTP status, and may take its time."""

    def __init__(self):
        super().__init__()
        self.url = f"json://127.0.0.1:{self.port}/{SECRET}"
        self.answer = lambda title: 200

    def start(self):
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = json.loads(self.rfile.read(int(self.headers["content-length"])))
                if (status := webhook.answer(sent["title"])) == 200:
                    webhook.got.append((sent["title"], sent["message"]))
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._server.handle_error = lambda *_: None  # a sender that was killed
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        self._server = None


class Mailbox(_Destination):
    """`html` holds the HTML form of each message."""

    def __init__(self):
        super().__init__()
        self.url = f"mailto://127.0.0.1:{self.port}?from=van@example.com&to=owner@example.com"
        self.html = []

    async def handle_DATA(self, _server, _session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.html.append(mail.get_body(["html", "plain"]).get_content())
        self.got.append((mail["subject"], mail.get_body(["plain"]).get_content()))
        return "250 OK"

    def start(self):
        self._server = Controller(self, "127.0.0.1", self.port, ready_timeout=60)
        self._server.start()
        return self

    def stop(self):
        self._server.stop()
        self._server = None


def notify_file(folder, *destinations):
    path = folder / "notify.txt"
    urls = [getattr(each, "url", each) for each in destinations]
    path.write_text("".join(f"{url}\n" for url in urls), encoding="utf-8")
    return path
