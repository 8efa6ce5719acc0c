"""BLIP-VQA, DETR, SigLIP and SAM with networks that cost nothing. All that the host does for them is real.

They tokenize, lay out, copy and unpack as ever, in batches of a GPU's size. Their outputs are as large as
the real ones on COCO, and as unsure, so that mirrored pictures and crops are asked for too.
"""

from contextlib import ExitStack, contextmanager
from unittest.mock import MagicMock, patch

import numpy as np
import torch
from transformers import AutoConfig

from turnloom.models.backends import blip, detr, sam, siglip
from turnloom.models.backends.vocabulary import Weighed
from turnloom.models.devices import Hardware
from turnloom.models.readings import OPEN_ANSWERS, Outline
from turnloom.models.specs import load_part

GPU_BATCH = Hardware(torch.device("cuda"), "bfloat16").batch
DETECTIONS = 140
PERSON, SEPARATOR = 1, 102


def weightless(loader, checkpoint, **_):
    return MagicMock(config=load_part(AutoConfig, checkpoint), decoder_start_token_id=0)


def answers(self, pixels, questions, weighing):
    shape = (len(weighing.open_rows), OPEN_ANSWERS)
    tokens = torch.arange(2000, 2000 + OPEN_ANSWERS).expand(shape)
    return [], Weighed(torch.full(weighing.rows.shape, 0.1), torch.full(shape, 0.05), tokens)


def ends_of_replies(self, replies, rows, asked, layout):
    return torch.ones(len(rows)), torch.full_like(rows, SEPARATOR)


def some_detections():
    """Eight likely ones, half of them people, and a long tail."""
    random = np.random.default_rng(0)
    labels = np.r_[[PERSON] * 4, random.integers(1, 91, DETECTIONS - 4)]
    scores = np.r_[[0.95, 0.8, 0.6, 0.5] * 2, random.uniform(0.005, 0.1, DETECTIONS - 8)]
    return np.column_stack([labels, scores, random.uniform(0.05, 0.5, (DETECTIONS, 4))])


def detections_of_a_batch():
    views = np.repeat(np.arange(GPU_BATCH), DETECTIONS)
    rows = torch.tensor(np.column_stack([views, np.tile(some_detections(), (GPU_BATCH, 1))])).float()
    return lambda self, batches: rows[: DETECTIONS * sum(map(len, batches))]


@contextmanager
def stand_ins():
    with ExitStack() as patches:
        for owner, name, value in (
            *((module, "load_model", weightless) for module in (blip, detr, sam, siglip)),
            (Hardware, "batch", GPU_BATCH),
            (blip.Blip, "run", answers),
            (blip.Blip, "run_further", ends_of_replies),
            (detr.Detr, "run", detections_of_a_batch()),
            (sam.Sam, "_read", lambda self, views: [[Outline((), 0)] * len(v.queries) for v in views]),
            (siglip.Siglip, "run", lambda self, pixels, captions: torch.zeros(len(pixels), len(captions))),
            (siglip.Siglip, "run_captions", lambda self, ids: ids),
        ):
            patches.enter_context(patch.object(owner, name, value))
        yield
