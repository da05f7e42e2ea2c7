"""A plain static host: no special headers, and the site under a sub-path, as on GitHub Pages."""

import contextlib
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

SUB_PATH = "/someone/pocket-agent/"


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, request, address, host):
        with contextlib.suppress(ConnectionError):
            super().__init__(request, address, host, directory=host.folder)

    def send_head(self):
        if not self.path.startswith(SUB_PATH):
            return self.send_error(404)
        self.path = "/" + self.path.removeprefix(SUB_PATH)
        return super().send_head()

    def copyfile(self, source, output):
        self.server.sent.append(self.path[1:])
        super().copyfile(source, output)

    def log_message(self, *_):
        pass


class Host(ThreadingHTTPServer):
    """Serves `folder`, which a test may swap, and lists in `sent` each file whose body it sent."""

    def __init__(self, folder, handler=Handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.folder = folder
        self.sent = []
        self.url = f"http://127.0.0.1:{self.server_port}{SUB_PATH}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def __exit__(self, *_):
        self.stop()
