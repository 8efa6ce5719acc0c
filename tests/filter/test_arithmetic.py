"""Overflow never passes for a verdict, and readings are filed under the arithmetic that made them."""

import numpy as np
import pytest
import torch
from torch.fx.experimental import _config

from tests.filter.samples import BLIP, DETR, SIGLIP, SMOL, item, photo, prepared, stored, use_settings
from turnloom.models import devices
from turnloom.models.devices import Hardware, find_hardware
from turnloom.models.readings import Probe
from turnloom.models.specs import find_checkpoint, load_backend
from turnloom.records.filtering import FilterSettings
from turnloom.records.scene import Premise
from turnloom.stages.filter.probes import presence
from turnloom.workspace.tables import ITEMS

LAST_LAYERS = {
    BLIP: "text_decoder.cls",
    DETR: "class_labels_classifier",
    SIGLIP: "vision_model.head",
    SMOL: "lm_head",
}


@pytest.fixture
def absent_cat(workspace):
    workspace.replace(ITEMS, [item("1", stored(workspace, photo("chelsea")), Premise("absent", "cat"))])
    return workspace


@pytest.mark.parametrize("name", LAST_LAYERS)
def test_a_model_that_overflows_judges_nothing(cli, absent_cat, backend, name):
    settings = FilterSettings(
        model=SIGLIP if name == DETR else name, detector=DETR * (name == DETR), matcher=""
    )
    use_settings(absent_cat, settings)
    model = backend(name)._matcher if name == SIGLIP else backend(name)
    layer = model._model.get_submodule(LAST_LAYERS[name])
    with layer.register_forward_hook(lambda module, inputs, output: output * torch.nan):
        refused = cli("filter", "-w", absent_cat.root)
    assert (refused.code, "NaN" in refused.err) == (2, True)
    assert cli("filter", "-w", absent_cat.root, "--json").json["probes_run"] > 0


@pytest.mark.parametrize("name", [BLIP, DETR, SIGLIP])
def test_a_gpu_s_arithmetic_mixes_no_devices(monkeypatch, name):
    """The `meta` device computes nothing, and like a GPU refuses a tensor that was left on the host."""

    def fetch(self, tensor):
        assert tensor.is_meta
        return np.ones(tensor.shape, np.float32 if tensor.is_floating_point() else np.int64)

    monkeypatch.setattr(Hardware, "fetch", fetch)
    monkeypatch.setattr("turnloom.models.backends.blip.MAX_REPLY_TOKENS", 2)
    checkpoint = find_checkpoint(name, "detector" if name == DETR else "answerer")
    model = load_backend(checkpoint, Hardware(torch.device("meta"), "bfloat16"))
    probes = [None] if name == DETR else [presence("cat"), Probe("what is this?")]
    with _config.patch(meta_nonzero_assume_all_nonzero=True):
        results = model.read([prepared(model, photo("chelsea"), probes[:count]) for count in (1, 2)])
    assert [len(own) for own in results] == [1, len(probes)]


@pytest.mark.parametrize(("capability", "precision"), [((9, 0), "bfloat16"), ((7, 5), "float32")])
def test_no_gpu_gets_float16_unasked(monkeypatch, capability, precision):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert find_hardware("cuda")[0].precision == precision


def test_another_machines_arithmetic_has_its_own_readings(cli, absent_cat, monkeypatch):
    use_settings(absent_cat, FilterSettings(model=SIGLIP, detector="", matcher=""))
    runs = []
    for precision in ("int8", "float32", "int8"):
        monkeypatch.setattr(devices, "_precision", lambda *_, chosen=precision: chosen)
        runs.append(cli("filter", "-w", absent_cat.root, "--json").json["probes_run"])
    assert runs == [2, 2, 0]
