"""A small workspace of drawn shapes, with items of every kind, that needs no builder and no model."""

import json

from msgspec.structs import replace
from PIL import Image, ImageDraw

import turnloom
from turnloom.files.pictures import png_bytes
from turnloom.records.base import digest
from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.records.item import Drawing, Edge, Fact, Item, Mention, Turn, item_id
from turnloom.records.scene import Attribute, Photo, Premise, Scene, SceneObject, Source
from turnloom.sample.shapes import draw_scenes
from turnloom.workspace import Workspace
from turnloom.workspace.tables import ITEMS, OUTCOMES, SCENES

SIZES = [(640, 480), (320, 130), (300, 1500), (1600, 900), (64, 64)]
COLOURS = ("red", "green", "blue", "yellow")
ANSWER = (Edge(1, "answer", "declared"),)


def shapes(workspace, number):
    width, height = SIZES[number % len(SIZES)]
    side = min(width, height) // 3
    picture = Image.new("RGB", (width, height), (235, 235 - number // 30, 220 + number % 30))
    square, circle = (width // 10, height // 4, side, side), (width // 2, height // 2, side, side)
    pen = ImageDraw.Draw(picture)
    pen.rectangle((*square[:2], square[0] + side, square[1] + side), "red")
    pen.ellipse((*circle[:2], circle[0] + side, circle[1] + side), "blue")
    return Scene(
        key=f"scene-{number}",
        sources=(Source("shapes", str(number)),),
        photo=Photo(workspace.images.add(png_bytes(picture), "png"), width, height),
        objects=(
            SceneObject("1", "square", square, (Attribute("color", "red"),)),
            SceneObject("2", "circle", circle, (Attribute("color", "blue"),)),
        ),
    )


def make_item(scene, kind, task, turns, **fields):
    numbered = tuple(replace(turn, turn=number) for number, turn in enumerate(turns, start=1))
    square = scene.objects[0]
    return Item(
        id=item_id(numbered),
        kind=kind,
        task=task,
        source=scene.sources[0],
        turns=numbered,
        lineage=digest(scene.key, task),
        scene=scene.key,
        photo=scene.photo.name,
        premises=(
            Premise("unique", "square", square.box),
            Premise("attribute", "square", square.box, "red", "color"),
        ),
        **fields,
    )


def opening(scene):
    square, circle = (Mention(thing.label, thing.box, thing.key) for thing in scene.objects)
    photo = (scene.photo.name,)
    return [
        Turn(
            0,
            "text",
            "Which shape is furthest left?",
            photo,
            ("circle", "square"),
            ("square",),
            (),
            (square, circle),
        ),
        Turn(
            *(0, "text", "What colour is the shape you named?", (), COLOURS, ("red",), ANSWER, (square,)),
            standalone="What colour is the square?",
            standalone_images=photo,
        ),
    ]


def chain(scene):
    return make_item(scene, "chain", "colour_hop", opening(scene))


def long_chain(scene):
    """Twelve turns, with every sort of turn and with text that looks like markup."""
    spec = f'{{"photo": "{scene.photo.name}", "edits": [["turn", "mirror"]]}}'
    mirrored = Drawing(f"images/{digest(spec, size=32)}.png", spec)
    state = (Edge(3, "state", "declared"),)
    turns = [
        *opening(scene),
        Turn(
            0,
            "image",
            "Mirror it.",
            depends_on=ANSWER,
            rubric=("It is mirrored.",),
            reference_image=mirrored.name,
        ),
        Turn(0, "text", "Which colours appear?", (), COLOURS, ("red", "blue"), state, multiple=True),
        Turn(0, "text", "Name the shape on the left now.", answers=("circle", "disc"), depends_on=state),
        Turn(0, "text", "Pick either shape.", options=("circle", "square"), dynamic=True, resolver="free"),
        Turn(
            0,
            "text",
            'Is a<b, or <img src="picture:images/ab.png"> $task?',
            (),
            ("None", "$5 & up"),
            ("None",),
        ),
        *(Turn(0, "text", f"Say it again ({n}).", (), COLOURS, ("red",), ANSWER) for n in range(5)),
    ]
    return make_item(scene, "chain", "long", turns, drawings=(mirrored,))


def concept(scene):
    square, photo = (Mention("square", scene.objects[0].box, "1"),), (scene.photo.name,)
    turns = [
        Turn(
            0, "text", "What colour is the square?", photo, COLOURS, ("red",), (), square, role="understand"
        ),
        Turn(0, "image", "Draw a red square.", rubric=("The square is red.",), role="generate"),
        Turn(0, "text", "What colour is the square?", (), COLOURS, ("red",), role="check"),
    ]
    fact = Fact("f", "attribute", "square", "color", "The square is red.")
    return make_item(scene, "concept", "attribute", turns, fact=fact)


def cycle(scene):
    needs = (Edge(2, "reference", "declared"),)
    turns = [
        Turn(0, "image", f"A blue circle beside a red square, take {scene.key}.", role="generate"),
        Turn(0, "text", "Is there a circle?", (), ("yes", "no"), ("yes",), role="check"),
        Turn(0, "text", "What colour is the circle?", answers=("blue",), depends_on=needs, role="check"),
    ]
    return make_item(scene, "cycle", "prompt", turns)


def store_items(workspace, items):
    """The filter is less sure of an item the earlier it comes."""
    workspace.replace(ITEMS, items, "sample")
    outcomes = [
        FilterOutcome(i.id, filter_basis(i), "keep", margin=0.01 * n)
        for n, i in enumerate(workspace.read(ITEMS))
    ]
    workspace.replace(OUTCOMES, outcomes)


def built_workspace(folder, pictures=3, **chains):
    """Drawn shapes, taken through the real builders to a selection."""
    (folder / "shapes.json").write_text(json.dumps({"scenes": draw_scenes(folder, pictures)}))
    turnloom.ingest(folder / "ws", [folder / "shapes.json"], images=folder, workers=1)
    turnloom.build(
        folder / "ws",
        {"seed": 3, "select": {"max_task_share": 1}, "chains": {"candidates_per_image": 6, **chains}},
        workers=1,
    )
    turnloom.filter(folder / "ws")
    turnloom.select(folder / "ws")
    return Workspace(folder / "ws")


def sample_workspace(root, makers):
    """A workspace with one scene and one item for each of `makers`."""
    workspace = Workspace.open_or_create(root)
    scenes = [shapes(workspace, number) for number in range(len(makers))]
    workspace.replace(SCENES, scenes)
    store_items(workspace, [make(scene) for make, scene in zip(makers, scenes, strict=True)])
    return workspace
