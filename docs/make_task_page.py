"""Writes docs/tasks.md: one real item of each task type, built from the demo's sample.

python docs/make_task_page.py
"""

import json
import shutil
import tempfile
import tomllib
from pathlib import Path

from PIL import Image, ImageOps

import turnloom
from turnloom.sample import write_sample
from turnloom.stages.building.tasks import SHIPPED_TASKS
from turnloom.workspace import Workspace, views

DOCS = Path(__file__).parent
PICTURES = DOCS / "images" / "tasks"
HEADINGS = {
    "static_spatial": "Static Spatial chains",
    "temporal_causal": "Temporal Causal chains",
    "hybrid": "Hybrid chains",
    "concept": "Concept items",
    "cycle": "Cycle items",
}
NEEDS = {
    "boxes": "boxes",
    "cutouts": "boxes, and a thing that a composite can change",
    "captions": "captions, and no boxes",
    "questions": "questions",
    "statements": "questions or captions",
    "pair": "questions or captions on two pictures",
    "steps": "ordered pictures",
    "world": "no corpus (the `worlds` builder)",
}
INTRODUCTION = """# Task types

One real item of each type, built from the demo's sample before the filter, with small files added for the
types that need questions, ordered pictures or prompts. All annotations are model-labelled. Gold answers are
in bold, and an arrow names the turns that a turn depends on. [Concepts](concepts.md) explains the terms.
`make docs` writes this page.
"""


def write_extras(folder):
    """What the demo's own corpus lacks."""
    pictures = folder / "pictures"
    Image.open(pictures / "coffee.jpg").convert("L").save(pictures / "gray.png")
    Image.open(pictures / "gray.png").rotate(180).save(pictures / "turned.png")
    asked = [
        ("What animal is this?", "cat"),
        ("What color is the cat's nose?", "pink"),
        ("Is the cat asleep?", "no"),
    ]
    rows = [
        {"image_id": "chelsea", "question_id": n, "question": q, "answers": [{"answer": a}]}
        for n, (q, a) in enumerate(asked)
    ]
    edits = [
        ("coffee.jpg", "gray.png", "make it black and white"),
        ("gray.png", "turned.png", "turn it upside down"),
    ]
    wanted = [{"class": "cup", "color": "red"}, {"class": "spoon", "position": ["right of", 0]}]
    cat = Image.open(pictures / "chelsea.jpg")
    pair = Image.new("RGB", (2 * cat.width, cat.height))
    pair.paste(cat)
    pair.paste(ImageOps.mirror(cat), (cat.width, 0))
    pair.save(pictures / "pair.png")
    sayings = ("Two cats looking at the camera, close up.", "The faces of two cats beside each other.")
    documents = {
        "questions.json": {"questions": rows},
        "answers.json": {"annotations": rows},
        "edits.json": {
            "coffee": [dict(zip(("input", "output", "instruction"), e, strict=True)) for e in edits]
        },
        "pair.json": {"annotations": [{"image_id": "pair", "caption": text} for text in sayings]},
        "prompts.json": [{"prompt": "a photo of a spoon to the right of a red cup", "include": wanted}],
    }
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
    return [folder / name for name in documents]


def built_items(root):
    workspace = Workspace.open_or_create(root)
    folder = write_sample(root / "sample").parent
    recipe = tomllib.loads((folder / "demo.toml").read_text())
    paths = [folder / name for source in recipe.pop("sources") for name in source["paths"]]
    turnloom.ingest(root, paths, images=folder / "pictures", exhaustive=True, workers=1)
    turnloom.ingest(root, write_extras(folder), images=folder / "pictures", workers=1)
    turnloom.ground(root, workers=1)
    turnloom.build(
        root,
        recipe | {"chains": {"candidates_per_image": 80, "control_share": 0}, "worlds": {"count": 150}},
        workers=1,
    )
    turnloom.build(
        root,
        {
            "name": "domains",
            "builders": ["domains"],
            "domains": {"count": 132},
            "chains": {"difficulty": {"medium": 1}, "max_turns": 4},
        },
        workers=1,
    )
    return workspace, [item for item in views.items(workspace) if item.source.image_id != "rocket"]


def thumbnail(workspace, item, name):
    picture = workspace.images.load(name, item.drawings)
    picture.thumbnail((260, 170))
    path = PICTURES / f"{Path(name).stem[:10]}.webp"
    picture.save(path, quality=80)
    return f"![]({path.relative_to(DOCS).as_posix()})"


def section(workspace, item):
    task = SHIPPED_TASKS.get(item.task) if item.kind == "chain" else None
    about = f"{task.plan.__doc__} Needs {NEEDS[task.needs]}.\n\n" if task else ""
    about = about or (
        f"From [`{item.domain}`](../builders/domains/{item.domain}.toml).\n\n" if item.domain else ""
    )
    rows = [f"### `{item.task}`\n\n{about}| | Prompt | Gold |\n|---|---|---|"]
    for turn in item.turns:
        given = "".join(f"{thumbnail(workspace, item, name)}<br>" for name in turn.images)
        needs = ", ".join(f"{edge.turn} ({edge.kind})" for edge in turn.depends_on)
        gold = ", ".join(f"**{o}**" if o in turn.answers else o for o in turn.options or turn.answers)
        if turn.output == "image":
            exact = turn.reference_image and thumbnail(workspace, item, turn.reference_image)
            gold = exact or f"By rubric: {turn.rubric[0]}"
        note = " (no fixed gold)" if turn.dynamic else ""
        rows.append(f"| {turn.turn} | {given}{turn.prompt}{f' ← {needs}' if needs else ''} | {gold}{note} |")
    return "\n".join(rows) + "\n"


def main():
    with tempfile.TemporaryDirectory() as folder:
        workspace, items = built_items(Path(folder))
        # Photographs first, then chains of about three turns.
        items.sort(key=lambda item: ("shapes" in item.source.image_id, abs(len(item.turns) - 3), item.id))
        examples = {item.task: item for item in reversed(items)}
        shutil.rmtree(PICTURES, ignore_errors=True)
        PICTURES.mkdir(parents=True)
        parts = [INTRODUCTION]
        for group, heading in HEADINGS.items():
            chosen = [item for _, item in sorted(examples.items()) if (item.family or item.kind) == group]
            parts += [f"## {heading}\n", *(section(workspace, item) for item in chosen)]
    if missing := [task for name, task in sorted(SHIPPED_TASKS.items()) if name not in examples]:
        lines = (f"- `{task.name}`: {task.plan.__doc__} Needs {NEEDS[task.needs]}.\n" for task in missing)
        parts += ["## Types that the sample is too small for\n", "".join(lines)]
    (DOCS / "tasks.md").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
