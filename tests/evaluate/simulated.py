"""A model that knows the gold and errs at known rates, and loopback servers that speak for it."""

import base64
import hashlib
import io
import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from turnloom.files.pictures import png_bytes
from turnloom.language.choices import as_reply, with_options
from turnloom.models.chat import opened
from turnloom.records.base import unit_hash
from turnloom.stages.evaluate.suites import open_suite

HANDED_BACK = "(The first image here is the one that you just made.)\n"


def fingerprint(picture):
    return hashlib.sha256(picture.convert("RGB").tobytes()).hexdigest()


def texts(messages, role):
    return [
        "".join(part.get("text", "") for part in message["content"]).removeprefix(HANDED_BACK)
        for message in messages
        if message["role"] == role
    ]


def pictures(messages):
    return [part["image"] for message in messages for part in message["content"] if part["type"] == "image"]


class Simulated:
    """Errs on a turn with the chance `slip`, or `spiral` once its history holds a mistake."""

    def __init__(self, folder, slip=0.0, spiral=None):
        self.slip, self.spiral = slip, slip if spiral is None else spiral
        suite = open_suite(folder, None, None, None)
        items, self.scenes = [item for item in suite.items if item.kind == "chain"], suite.scenes
        self.pictures = {name: opened(suite.picture(name)) for item in items for name in item.picture_names}
        self.prints = {name: fingerprint(picture) for name, picture in self.pictures.items()}
        self.known = defaultdict(list)
        self.calls = 0
        for item in items:
            asked, given = [], []
            for turn in item.turns:
                asked, given = [*asked, with_options(turn.prompt, turn)], [*given, *turn.images]
                self.known[tuple(asked)].append((item, turn, given))
                if turn.standalone:
                    self.known[with_options(turn.standalone, turn),].append(
                        (item, turn, turn.standalone_images)
                    )

    def reply(self, messages):
        turn, errs = self.recognise(messages)
        if turn is None or not turn.answers:
            return "A"
        wrong = [option for option in turn.options if option not in turn.answers] or ["nothing"]
        return as_reply(tuple(wrong[:1]) if errs else turn.answers, turn)

    def draw(self, messages):
        turn, errs = self.recognise(messages)
        if turn is None or errs or not turn.reference_image:
            return Image.new("RGB", (64, 64), "gray")
        return self.pictures[turn.reference_image]

    def recognise(self, messages):
        self.calls += 1
        shown = set(map(fingerprint, pictures(messages)))
        for item, turn, given in self.known.get(tuple(texts(messages, "user")), ()):
            if {self.prints[name] for name in given} <= shown:
                strayed = not shown <= {self.prints[name] for name in item.picture_names} or any(
                    earlier.answers and said != as_reply(earlier.answers, earlier)
                    for earlier, said in zip(item.turns, texts(messages, "assistant"), strict=False)
                )
                return turn, unit_hash(item.id, turn.turn) < (self.spiral if strayed else self.slip)
        return None, True


def part_of(picture):
    content = picture if isinstance(picture, bytes) else base64.b64decode(picture.rpartition(",")[2])
    return {"type": "image", "image": Image.open(io.BytesIO(content))}


def encoded(picture):
    return base64.b64encode(png_bytes(picture)).decode()


def from_transcript(prompt, files):
    """The conversation that was written into an image request's one prompt."""
    _, *lines = re.split(r"\n(User|Assistant): ", prompt)
    said = zip(lines[::2], lines[1::2], strict=True) if lines else [("User", prompt)]
    messages = [
        {"role": role.lower(), "content": [{"type": "text", "text": re.sub(r"\[image \d+\] ?", "", text)}]}
        for role, text in said
    ]
    messages[0]["content"] += map(part_of, files)
    return messages


def answer(model, path, kind, content):
    if path == "/v1/images/edits":
        form = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + content).get_payload()
        parts = [
            (p.get_param("name", header="content-disposition"), p.get_payload(decode=True)) for p in form
        ]
        files = [value for name, value in parts if name in ("image", "image[]")]
        picture = model.draw(from_transcript(dict(parts)["prompt"].decode(), files))
        return {"data": [{"b64_json": encoded(picture)}]}
    body = json.loads(content)
    if path == "/v1/images/generations":
        return {"data": [{"b64_json": encoded(model.draw(from_transcript(body["prompt"], [])))}]}
    messages = body["history" if path == "/infer" else "messages"]
    for message in messages:
        parts = message["content"]
        parts = [{"type": "text", "text": parts}] if isinstance(parts, str) else parts
        message["content"] = [
            part if part["type"] == "text" else part_of(part.get("image") or part["image_url"]["url"])
            for part in parts
        ]
    if path != "/infer":
        assert not pictures(message for message in messages if message["role"] == "assistant")
        choice = {"index": 0, "message": {"role": "assistant", "content": model.reply(messages)}}
        usage = {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10}
        return {"model": body["model"], "choices": [choice], "usage": usage}
    if body["output_mode"] == "image_only":
        return {"response": {"image": encoded(model.draw(messages))}}
    return {"response": {"text": model.reply(messages)}}


@contextmanager
def serving(model, trouble=lambda number, content: None):
    """Yields the server. `trouble` may give a status, a body and headers in place of an answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = self.rfile.read(int(self.headers["Content-Length"]))
            with counting:
                server.requests.append((self.path, self.headers, content))
                number = len(server.requests)
            status, body, *headers = trouble(number, content) or (
                200,
                answer(model, self.path, self.headers["Content-Type"], content),
            )
            self.send_response(status)
            for name, value in [
                ("Content-Type", "application/json"),
                *(headers or [("retry-after-ms", "1")]),
            ]:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def do_GET(self):
            server.requests.append((self.path, self.headers, b""))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.files[self.path])

        def log_message(self, *_):
            pass

    counting = threading.Lock()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.files = {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
