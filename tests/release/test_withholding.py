"""Looks for a withheld split's answers by every route, in everything that the release holds."""

import hashlib
import json
import shutil

import msgspec
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from tests.release.sample import RECIPE, SEED, copy_of, files_of, rebuild
from turnloom.errors import GateError
from turnloom.language.wording import shipped_wording
from turnloom.pipeline.releasing import release
from turnloom.records.item import item_id
from turnloom.stages.release.packaging.withholding import masked
from turnloom.stages.release.verification import verify
from turnloom.workspace import views
from turnloom.workspace.packaged import Release, read_items


@pytest.fixture(scope="module")
def holder(unreleased, tmp_path_factory):
    return copy_of(unreleased, tmp_path_factory.mktemp("withheld") / "ws")


@pytest.fixture(scope="module")
def withheld(holder):
    return release(holder, "1.1.0", unreviewed=True, withhold="test")


@pytest.fixture
def workspace(unreleased, tmp_path):
    return copy_of(unreleased, tmp_path / "ws")


def leaves(node):
    if isinstance(node, dict | list | tuple):
        return [
            leaf for child in (node.values() if isinstance(node, dict) else node) for leaf in leaves(child)
        ]
    return [node]


def everything_in(folder):
    """Every file's bytes, and every value and piece of metadata in the Parquet files."""
    parts = [name.encode() + content for name, content in files_of(folder).items()]
    for path in folder.rglob("*.parquet"):
        values = [*leaves(pq.read_table(path).to_pylist()), pq.read_metadata(path).to_dict()]
        parts += [value if isinstance(value, bytes) else str(value).encode() for value in values]
    return b"\n".join(parts)


def secrets_of(made):
    """By route, what only the test split's items hold."""

    drawn = [drawing for item, _ in views.selected_items(made) for drawing in item.drawings]

    def routes(items):
        turns = [turn for item in items for turn in item.turns]
        witnesses = [edge.witness for turn in turns for edge in turn.depends_on if edge.witness]
        references = {turn.reference_image for turn in turns if turn.reference_image}
        drawings = [drawing for item in items for drawing in item.drawings]
        scenes = views.scenes(made, {item.scene for item in items})
        return {
            "programs": {turn.program for turn in turns},
            "witnesses": {text for witness in witnesses for text in (witness.prompt, witness.program)},
            "twins": {turn.standalone for turn in turns if turn.standalone},
            "rubrics": {point for turn in turns for point in turn.rubric},
            "facts": {item.fact.id for item in items if item.fact},
            "scenes": {msgspec.json.encode(thing) for scene in scenes for thing in scene.objects},
            "reference pictures": {made.images.read(name, drawn) for name in references},
            "drawings": {text for drawing in drawings for text in (drawing.name, drawing.spec)},
            "ids": {name for item in items for name in (item.id, item.lineage)},
            "source ids": {item.source.image_id for item in items},
        }

    def as_bytes(values):
        return {value if isinstance(value, bytes) else value.encode() for value in values}

    selected = list(views.selected_items(made))
    secret, others = (
        routes([item for item, split in selected if (split == "test") == t]) for t in (True, False)
    )
    shown = [
        turn for item, split in selected if item.kind == "chain" or split != "test" for turn in item.turns
    ]
    public = as_bytes(turn.prompt for turn in shown).union(*map(as_bytes, others.values()))
    public |= {made.images.read(name, drawn) for turn in shown for name in turn.images}
    public |= {
        made.images.read(n, drawn) for i, split in selected if split != "test" for n in i.picture_names
    }
    # The rules hold every shipped template, whether or not an item uses it.
    public.add(msgspec.json.encode(shipped_wording()))
    known = b"\n".join(public)
    found = {
        route: {value for value in as_bytes(values) if value not in known} for route, values in secret.items()
    }
    return found | {"seed": {str(SEED).encode()}}


def test_no_route_leads_to_the_answers(made, released, withheld):
    open_release, closed = everything_in(released), everything_in(withheld.release)
    for route, values in secrets_of(made).items():
        assert values, f"the sample has no secret {route}"
        assert all(value in open_release for value in values), f"the search cannot see {route}"
        assert not [value for value in values if value in closed], route


def test_withheld_rows_hold_only_what_a_model_is_shown(withheld, load):
    assert sorted(path.parent.name for path in withheld.release.glob("*/test-*")) == ["chains"]
    rows = load(withheld.release)["test"]
    assert len(rows) == withheld.splits["chains"]["test"]
    shown = {"turn", "output", "prompt", "images", "options", "depends_on", "dynamic", "multiple"}
    for row in rows:
        assert not any(row[name] for name in ("scene", "premises", "drawings", "fact"))
        for turn in row["turns"]:
            assert {name for name, value in turn.items() if value not in (None, "", [])} <= shown
            assert all(edge["witness"] is None for edge in turn["depends_on"])


def test_guessing_the_answers_does_not_give_a_public_id_name_or_order(made, withheld):
    opened = Release(withheld.release)
    public = [item for item, split in opened.public_items() if split == "test"]
    names = {name for item in public for name in (item.id, item.lineage, item.source.image_id)}
    for item, _ in views.selected_items(made):
        guesses = {item_id(item.turns), *(masked(item.id, seed) for seed in range(200))}
        assert not guesses & names
    assert public == sorted(public, key=lambda item: (item.photo or "", item.id))
    for name in {name for item in public for name in item.picture_names}:
        assert hashlib.sha256(opened.picture_bytes(name)).hexdigest()[:32] in name
    quoted = {item["id"] for item in json.loads((withheld.release / "audit.json").read_bytes())["quoted"]}
    assert quoted <= {item.id for item, split in opened.items() if split != "test"}


def test_the_key_gives_everything_back_and_only_it_proves_the_split(cli, made, withheld, tmp_path):
    assert not withheld.key.is_relative_to(withheld.release)
    assert withheld.key.stat().st_mode & 0o077 == 0
    assert set(read_items(withheld.release, withheld.key)) == set(views.selected_items(made))
    opened = Release(withheld.release, withheld.key)
    for item, _ in opened.items():
        assert all(opened.picture_bytes(n) == made.images.read(n, item.drawings) for n in item.picture_names)

    without, whole = verify(withheld.release), verify(withheld.release, withheld.key)
    assert without.ok and whole.ok
    assert without.withheld == sum(splits.get("test", 0) for splits in withheld.splits.values())
    assert whole.proved == without.proved + without.withheld == withheld.items

    wrong = shutil.copy(withheld.key, tmp_path / "wrong")
    wrong.write_bytes(wrong.read_bytes() + b" ")
    assert "is not the key" in cli("verify", withheld.release, "--key", wrong).err
    assert "--key" in cli("export", "--release", withheld.release, "--out", tmp_path / "a.jsonl").err


def test_withholding_is_repeatable_and_never_replaces_a_key(cli, holder, withheld, workspace):
    again = release(workspace, "1.1.0", unreviewed=True, withhold="test")
    assert files_of(again.release) == files_of(withheld.release)
    assert cli("release", "1.1.0", "--unreviewed", "--withhold", "validation", "-w", workspace.root).code == 2
    assert files_of(again.key.parent) == {"1.1.0.parquet": withheld.key.read_bytes()}


def test_errata_stay_withheld_and_name_the_item_by_its_public_id(cli, holder, withheld, tmp_path):
    workspace = copy_of(holder, tmp_path / "ws")
    reported = next(item.id for item, split in read_items(withheld.release) if split == "test")
    (retired,) = cli("retire", reported, "--reason", "Unclear", "-w", workspace.root, "--json").json[
        "retired"
    ]
    errata = cli("release", "1.1.1", "--errata-of", "1.1.0", "-w", workspace.root, "--json").json
    folder = workspace.root / "releases" / "1.1.1"
    assert retired["item"].encode() not in everything_in(folder)
    assert str(SEED).encode() not in everything_in(folder)
    assert cli("verify", folder, "--key", errata["key"], "--json").json["proved"] == withheld.items - 1
    difference = cli("diff", withheld.release, folder, "--json").json
    assert ([change["id"] for change in difference["removed"]], difference["bump"]) == ([reported], "patch")


def test_a_seed_that_can_be_guessed_is_a_gate(workspace):
    rebuild(workspace, replace(RECIPE, seed=2024, builders=("chains",)))
    with pytest.raises(GateError, match="seed of recipe sample can be guessed"):
        release(workspace, "2.0.0", unreviewed=True, withhold="test")
    assert not list(workspace.root.glob("keys/*"))
