"""The demo's photographs, and items about them. The boxes are model-labelled."""

from importlib.resources import files

import msgspec
from PIL import Image

from turnloom.files.pictures import png_bytes
from turnloom.models.pixels import Pictures
from turnloom.models.readings import WHOLE, Prepared
from turnloom.records.item import Item
from turnloom.records.recipe import BuiltRecipe, Recipe
from turnloom.records.scene import Source
from turnloom.workspace.tables import OUTCOMES, RECIPES

BLIP = "Salesforce/blip-vqa-base"
DETR = "facebook/detr-resnet-50"
SIGLIP = "google/siglip-base-patch16-224"
SMOL = "HuggingFaceTB/SmolVLM-256M-Instruct"

ASTRONAUT = (20.0, 15.0, 345.0, 497.0)
SUIT = (20.0, 230.0, 300.0, 280.0)


def photo(name):
    return Image.open(files("turnloom.sample") / "corpus" / "pictures" / f"{name}.jpg").convert("RGB")


def prepared(model, picture, queries):
    return Prepared(Pictures(lambda _: picture).pixels("", WHOLE, model.sizing), queries)


def stored(workspace, picture):
    return workspace.images.add(png_bytes(picture), "png")


def item(name, picture, *premises, task="describe", scene=None):
    return Item(
        name,
        "chain",
        task,
        Source("test", picture or name),
        (),
        scene=scene,
        photo=picture,
        premises=premises,
    )


def commit(workspace, table, part, *shards):
    workspace.commit({(table, part): [workspace.write_shard(table, rows) for rows in shards]})


def outcomes(workspace):
    return {outcome.item: outcome for outcome in workspace.read(OUTCOMES)}


def use_settings(workspace, settings):
    document = msgspec.json.encode(Recipe(filter=settings)).decode()
    workspace.replace(RECIPES, [BuiltRecipe("chains", document, ".", 0)])
