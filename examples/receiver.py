"""A webhook receiver to develop against: python examples/receiver.py, with DAYBREAK_WEBHOOK_SECRET set."""

import os
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

webhook = Webhook(os.environ["DAYBREAK_WEBHOOK_SECRET"])
handled: set[str] = set()  # In production, a unique key in the transaction that does the work.


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            send = webhook.verify(self.rfile.read(int(self.headers["content-length"])), dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401)
            return
        if send["id"] not in handled:
            handled.add(send["id"])
            print(repr(send["data"]["user_id"]), send["data"]["local"], flush=True)
        self.send_response(204)
        self.end_headers()


HTTPServer(("127.0.0.1", 8000), Receiver).serve_forever()
