"""Chat logs for the import."""

import json

from PIL import Image

from tests.evaluate.simulated import encoded


def write_logs(folder):
    """Two usable conversations, and three that are not."""
    Image.new("RGB", (200, 120), "red").save(folder / "red.png")
    inline = "data:image/png;base64," + encoded(Image.new("RGB", (200, 120), "blue"))

    def chat(picture, *said):
        messages = [{"role": ("user", "assistant")[at % 2], "content": one} for at, one in enumerate(said)]
        messages[0]["content"] = [{"type": "text", "text": said[0]}, part(picture)]
        return {"messages": messages}

    def part(address):
        return {"type": "image_url", "image_url": {"url": address}}

    logs = [
        chat(
            "red.png",
            "Make it <b>blue</b>.",
            [part(inline)],
            "What colour is it now?",
            "It looks green to me.",
        ),
        chat(inline, "Hello", "Hello", "Bye", "Bye"),
        chat("red.png", "Only once", "Yes"),
        chat("gone.png", "Look", "No", "Again", "No"),
        chat("../outside.png", "Look", "No", "Again", "No"),
    ]
    (folder / "logs.jsonl").write_text("\n".join(map(json.dumps, logs)))
    return folder / "logs.jsonl"
