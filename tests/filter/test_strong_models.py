"""Answerers that are too large to test with: Qwen2.5-VL with small random weights, and a scripted server."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from math import log
from types import SimpleNamespace

import pytest
import torch
import transformers
from PIL import Image
from tokenizers.pre_tokenizers import ByteLevel

from tests.filter.samples import item, outcomes, photo, prepared, stored, use_settings
from turnloom.files.pictures import png_bytes
from turnloom.models.chat import Message, Request
from turnloom.models.devices import Hardware
from turnloom.models.readings import Probe
from turnloom.models.roles import open_chat
from turnloom.records.filtering import FilterSettings
from turnloom.records.scene import Premise
from turnloom.stages.filter.probes import how_many, presence
from turnloom.workspace.tables import ITEMS

MARKS = ["<|vision_start|>", "<|image_pad|>", "<|video_pad|>", "<|vision_end|>", "<|im_end|>"]
TEMPLATE = (
    "{% for part in messages[0].content %}{{ part.text or '<|vision_start|><|image_pad|><|vision_end|>' }}"
    "{% endfor %}<|im_end|>"
)


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("qwen")
    numbers = {token: at for at, token in enumerate([*sorted(ByteLevel.alphabet()), *MARKS, "<|endoftext|>"])}
    tokenizer = transformers.Qwen2Tokenizer(vocab=numbers, merges=[], extra_special_tokens=MARKS)
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "initializer_range": 0.3}
    config = transformers.Qwen2_5_VLConfig(
        text_config=sizes
        | {
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "num_key_value_heads": 1,
            "vocab_size": len(numbers),
        }
        | {"rope_parameters": {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}},
        vision_config=sizes | {"depth": 1, "num_heads": 2, "out_hidden_size": 32},
        **{
            f"{name}_token_id": numbers[mark]
            for name, mark in zip(("vision_start", "image", "video"), MARKS, strict=False)
        },
    )
    torch.manual_seed(0)
    transformers.Qwen2_5_VLForConditionalGeneration(config).save_pretrained(folder)
    settings = {"image_processor_type": "Qwen2VLImageProcessor", "processor_class": "Qwen2_5_VLProcessor"}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return str(folder)


def test_qwen_reads_pictures_in_batches_as_it_reads_each_probe_alone(backend, qwen, monkeypatch):
    monkeypatch.setattr(Hardware, "tile", 8)
    monkeypatch.setattr("turnloom.models.backends.image_text.PROBES_PER_PASS", 2)
    model, probes = (
        backend(qwen, "float32"),
        [how_many("cat"), Probe("what?"), presence("giraffe"), presence("ox")],
    )
    shown = [
        ("chelsea", (84, 56), 4),
        ("coffee", (84, 56), 1),
        ("astronaut", (84, 56), 2),
        ("coffee", (56, 84), 2),
    ]
    views = [prepared(model, photo(name).resize(size), probes[:count]) for name, size, count in shown]
    passes = []
    assert model.shares_prefix
    with model._model.register_forward_hook(lambda module, inputs, output: passes.append(len(output.logits))):
        together = model.read(views)
    assert passes == [3, 6, 3, 1, 2]
    assert together[0][0].chances != pytest.approx(together[1][0].chances, rel=0.01)
    monkeypatch.setattr(model, "shares_prefix", False)
    for ours, alone in zip(chain(*together), chain(*model.read(views)), strict=True):
        assert ours.answers == alone.answers and ours.chances == pytest.approx(alone.chances, rel=1e-3)


def test_qwen_chats(qwen):
    asked = Request(
        (Message("user", "What is it?", (png_bytes(photo("coffee").resize((56, 56))),)),), max_tokens=2
    )
    assert open_chat(f"hf:{qwen}", device="cpu").respond(asked).finish == "length"


def step(**chances):
    top = [{"token": token.replace("_", " "), "logprob": log(chance)} for token, chance in chances.items()]
    return top[0] | {"top_logprobs": top}


def script(question):
    if "How many" in question:
        return [step(_=0.9, The=0.1), step(**{"1": 0.7, "One": 0.2, "0": 0.01})]
    if "color" in question:
        return [step(Pur=0.8, _blue=0.1)]
    if "under" in question:
        return [step(The=0.9, Well=0.1)]
    return [step(No=0.9, yes=0.02) if "dog" in question else step(Yes=0.6, _yes=0.3, No=0.05)]


@pytest.fixture
def server():
    state = SimpleNamespace(bodies=[], status=200, script=script)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.bodies.append(body | {"key": self.headers["Authorization"]})
            steps = state.script(body["messages"][0]["content"][-1]["text"])
            self.send_response(state.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"logprobs": steps and {"content": steps}}]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,)).start()
        state.spec = f"openai:strong@http://127.0.0.1:{listening.server_port}/v1"
        yield state
        listening.shutdown()


@pytest.fixture
def about_a_cat(workspace):
    use_settings(workspace, FilterSettings(detector="", matcher=""))
    premises = {
        "cat": Premise("visible", "cat"),
        "dog": Premise("visible", "dog"),
        "one": Premise("count", "cat", value="1"),
        "purple": Premise("attribute", "cat", value="purple", attribute="color"),
        "rival": Premise("relation", "cat", value="on", other="bed", rivals=("under",)),
    }
    picture = stored(workspace, photo("chelsea"))
    workspace.replace(ITEMS, [item(name, picture, premise) for name, premise in premises.items()])
    return workspace


def test_a_server_is_the_filter_s_model_and_is_asked_once(about_a_cat, server, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant for another host")
    done, again = (
        cli("filter", "--model", server.spec, "-w", about_a_cat.root, "--json").json for _ in range(2)
    )
    assert {name: one.reason for name, one in outcomes(about_a_cat).items()} == {
        **dict.fromkeys(("cat", "one", "purple"), ""),
        **{"dog": "not_visible", "rival": "not_probed"},
    }
    assert (done["probes_run"], again["probes_run"], len(server.bodies)) == (6, 0, 6)
    assert list(done["models"]) == ["openai:strong"] and "127.0.0.1" not in json.dumps(done)
    body = server.bodies[0]
    sent = base64.b64decode(body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2])
    assert Image.open(io.BytesIO(sent)).size == photo("chelsea").size
    assert (body["model"], body["logprobs"], body["top_logprobs"], body["key"]) == ("strong", True, 20, None)


@pytest.mark.parametrize(
    ("status", "steps", "message"),
    [
        (200, None, "gave no token probabilities"),
        (200, [step(yes=float("nan"))], "probability of nan"),
        (400, None, "answered 400"),
        (401, None, "set OPENAI_BASE_URL"),
    ],
)
def test_a_server_that_gives_no_probabilities_judges_nothing(
    about_a_cat, server, cli, status, steps, message
):
    server.status, server.script = status, lambda _: steps
    refused = cli("filter", "--model", server.spec, "-w", about_a_cat.root)
    assert (refused.code, outcomes(about_a_cat)) == (2, {}) and message in refused.err
