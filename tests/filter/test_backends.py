import pytest
import torch
from transformers import AutoProcessor

from tests.filter.samples import ASTRONAUT, BLIP, DETR, SIGLIP, SMOL, photo, prepared, stored
from turnloom.errors import InputError
from turnloom.models.devices import find_hardware
from turnloom.models.kernels import Int8Linear
from turnloom.models.readings import Prepared, Probe
from turnloom.models.roles import Detector, Runtime
from turnloom.models.specs import find_checkpoint, load_backend
from turnloom.stages.filter.detections import found_at, found_instead, instances
from turnloom.stages.filter.probes import how_many, presence

CAT_PROBES = [presence("cat"), presence("giraffe"), how_many("cat")]
HAS_INT8 = torch.backends.cpu.get_cpu_capability().startswith("AVX")


def read(model, picture, probes):
    return model.read([prepared(model, picture, probes)])[0]


def test_blip_replies_as_transformers_does_whatever_shares_the_batch(backend):
    blip, question = backend(BLIP, "float32"), "where is the spoon?"
    views = [
        prepared(blip, photo("chelsea"), CAT_PROBES),
        prepared(blip, photo("coffee"), [Probe(question)]),
    ]
    (cat, giraffe, count), (ours,) = blip.read(views)
    processor = AutoProcessor.from_pretrained(BLIP)
    inputs = processor(views[1].pixels, question, return_tensors="pt")
    stock = blip._model.generate(**inputs, max_new_tokens=6, output_logits=True, return_dict_in_generate=True)
    steps = torch.cat(stock.logits).softmax(-1).amax(1)
    assert ours.reply == processor.decode(stock.sequences[0], skip_special_tokens=True)
    assert ours.chances[0] == pytest.approx(float(steps[0]), abs=1e-3)
    assert ours.rest_chance == pytest.approx(float(steps[1:].prod()), abs=1e-3)
    assert cat.chance("yes") > 0.8 > 0.1 > giraffe.chance("yes")
    assert count.chance("1") > 0.8


def test_the_fast_precision_stays_close_to_float32(backend):
    fast, exact = (read(backend(BLIP, one), photo("chelsea"), CAT_PROBES) for one in ("auto", "float32"))
    for ours, theirs in zip(fast, exact, strict=True):
        assert ours.chances == pytest.approx(theirs.chances, abs=0.03)


@pytest.mark.skipif(not HAS_INT8, reason="int8 needs an x86 processor")
def test_int8_survives_a_huge_channel_and_ignores_the_rest_of_the_batch():
    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(256, 64).requires_grad_(False), torch.randn(8, 256)
    rows[:, 3] *= 40
    rows[0] *= 1000
    exact, quantised = linear(rows), Int8Linear(linear)
    assert ((quantised(rows) - exact).norm(dim=1) / exact.norm(dim=1)).max() < 0.03
    assert torch.allclose(quantised(rows)[1:], quantised(rows[1:]), atol=0.02)


@pytest.mark.parametrize("precision", ["auto", "bfloat16"])
def test_fast_layers_and_attention_give_what_plain_ones_do(precision):
    torch.manual_seed(0)
    hardware, tokens = find_hardware("cpu", precision)[0], torch.randn(3, 2, 4, 9, 64)
    layers = torch.nn.Sequential(torch.nn.Linear(64, 48, bias=False), torch.nn.Linear(48, 8))
    exact = layers(tokens), torch.nn.functional.scaled_dot_product_attention(*tokens)
    hardware.place(layers, layers)
    sent = hardware.send(tokens)
    for fast, plain in zip((layers(hardware.operand(sent)), hardware.attend(*sent)), exact, strict=True):
        assert (fast - plain).norm() < 0.03 * plain.norm()


def test_the_detector_finds_the_one_person_where_she_is(backend):
    everything = read(backend(DETR), photo("astronaut"), [None])[0].detections(photo("astronaut").size)
    person, dog = ([one for one in everything if one.label == label] for label in ("person", "dog"))
    assert found_at(person, ASTRONAUT) > 2 > -2 > found_at(person, (450, 0, 50, 50))
    assert sum(odds > 2 for odds in instances(person, 9)) == 1
    assert found_at(dog, None) < -2
    assert found_instead(everything, "dog", ASTRONAUT) > 2
    assert found_instead(everything, "woman", ASTRONAUT) == 0


def test_the_detector_in_bfloat16_stays_close_to_float32(backend):
    picture = photo("chelsea")
    half, exact = (
        read(backend(DETR, one), picture, [None])[0].detections(picture.size)[0]
        for one in ("bfloat16", "float32")
    )
    assert (half.label, exact.label) == ("cat", "cat") and half.score != exact.score
    assert half.score == pytest.approx(exact.score, abs=0.02) and half.box == pytest.approx(exact.box, abs=5)


def test_siglip_weighs_captions_and_declines_open_questions(backend):
    cat, giraffe, unasked = read(backend(SIGLIP), photo("chelsea"), [*CAT_PROBES[:2], Probe("what is this?")])
    assert cat.chance("yes") > 0.9 > 0.1 > giraffe.chance("yes")
    assert unasked is None


def test_a_chat_model_gives_the_same_readings_from_its_prefix_cache(backend, monkeypatch):
    chat, probes = backend(SMOL, "float32"), [*CAT_PROBES, Probe("which animal is this?")]
    assert chat.shares_prefix
    view = prepared(chat, photo("chelsea"), probes)
    cat, giraffe, count, animal = chat.read([view])[0]
    assert cat.chance("yes") > cat.chance("no") and giraffe.chance("yes") < giraffe.chance("no")
    assert count.chance("1") == max(count.chances)
    assert animal.answers[0] == "cat"
    monkeypatch.setattr(chat, "shares_prefix", False)
    assert chat.read([Prepared(view.pixels, probes[1:2])])[0][0].chances == pytest.approx(
        giraffe.chances, abs=1e-3
    )


@pytest.mark.parametrize("config", [None, "{", "[]", '{"model_type": "gpt2"}', '{"model_type": "blip"}'])
def test_a_folder_that_holds_no_usable_model_is_named(tmp_path, config):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(InputError, match=tmp_path.name):
        load_backend(find_checkpoint(str(tmp_path), "answerer"), find_hardware("cpu")[0])


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "cpu,"])
def test_an_unknown_device_is_refused_with_those_there_are(device):
    with pytest.raises(InputError, match="one of: cpu"):
        find_hardware(device)


def test_a_mirrored_picture_s_boxes_come_back_where_the_things_are(workspace):
    detector, picture = (
        Detector(f"hf:{DETR}", Runtime(workspace, "cpu")),
        stored(workspace, photo("astronaut")),
    )
    plain, mirrored = (detector.detect([picture], mirrored=one)[0][0] for one in (False, True))
    assert plain.label == mirrored.label == "person" and plain != mirrored
    assert mirrored.box == pytest.approx(plain.box, abs=20)
    assert detector.detect([picture, picture])[1][0] == plain and detector.queries_run == 2


@pytest.mark.parametrize(
    ("spec", "role"),
    [
        ("imug:http://localhost", "answerer"),
        ("openai:gpt", "matcher"),
        ("python:a:b", "detector"),
        (BLIP, "matcher"),
        (f"hf:{DETR}", "chat model"),
    ],
)
def test_a_spec_that_cannot_serve_a_role_is_refused_by_name(spec, role):
    with pytest.raises(InputError, match=f"The {role} cannot be '{spec}'"):
        find_checkpoint(spec, role)


def test_a_bare_name_means_hf():
    assert find_checkpoint(f"hf:{BLIP}", "answerer") == find_checkpoint(BLIP, "answerer")
