import io
import json
import shutil
from statistics import fmean

import pyarrow.parquet as pq
import pytest
import yaml
from msgspec.structs import replace
from PIL import Image

from tests.release.sample import RECIPE, files_of, judge, make_workspace, rebuild, review
from turnloom.errors import GateError, InputError
from turnloom.pipeline.releasing import release, select_items
from turnloom.records.auditing import AuditSettings
from turnloom.records.item import Item, Turn
from turnloom.records.releasing import ReleaseSettings
from turnloom.records.scene import Source
from turnloom.stages.audit import report
from turnloom.stages.building.recipes import load_recipe
from turnloom.stages.release.packaging import shards
from turnloom.stages.release.packaging.card import markdown_text
from turnloom.stages.release.versions import ledger
from turnloom.workspace import views
from turnloom.workspace.packaged import Release, read_items, read_manifest
from turnloom.workspace.sql import status_of
from turnloom.workspace.tables import ITEMS


def card(folder):
    return (folder / "README.md").read_text(encoding="utf-8")


def ids(folder):
    return [item.id for item, _ in read_items(folder)]


def test_datasets_opens_it_alone_with_pictures_inside_turns(made, released, load, tmp_path):
    alone = shutil.copytree(released, tmp_path / "alone")
    items = {item.id: item for item, _ in views.selected_items(made)}
    rows = [row for split in load(alone).values() for row in split]
    assert {row["id"] for row in rows} == {item.id for item in items.values() if item.kind == "chain"}
    compared = 0
    for row in rows:
        item = items[row["id"]]
        assert row["canary"] in card(released)
        for stored, turn in zip(row["turns"], item.turns, strict=True):
            assert [stored[f] for f in ("prompt", "options", "answers")] == [
                turn.prompt,
                [*turn.options],
                [*turn.answers],
            ]
            assert [edge["turn"] for edge in stored["depends_on"]] == [edge.turn for edge in turn.depends_on]
            pictures = [*stored["images"], *stored["standalone_images"], stored["reference_image"]]
            for picture, name in zip(
                pictures, [*turn.images, *turn.standalone_images, turn.reference_image], strict=True
            ):
                assert (picture is None) == (name is None)
                if name:
                    assert isinstance(picture, Image.Image)
                    assert (
                        picture.tobytes()
                        == Image.open(io.BytesIO(made.images.read(name, item.drawings)))
                        .convert(picture.mode)
                        .tobytes()
                    )
                    compared += 1
    assert compared > 50
    assert {row["kind"] for row in load(alone, "concepts")["validation"]} == {"concept"}


def test_the_reader_gives_back_the_selection_its_scenes_and_its_pictures(made, released):
    opened = Release(released)
    items = list(opened.items())
    assert set(items) == set(views.selected_items(made))
    assert set(opened.scenes()) == set(views.scenes(made, {item.scene for item, _ in items}))
    for item, _ in items:
        assert all(opened.picture_bytes(n) == made.images.read(n, item.drawings) for n in item.picture_names)


def test_another_workspace_built_from_the_released_recipe_gives_the_same_bytes(corpus, released, tmp_path):
    recipe = load_recipe(released / "recipes" / "sample.toml").recipe
    moved = shutil.copytree(corpus, tmp_path / "moved")
    other = make_workspace(tmp_path / "other", moved, recipe, reverse=True)
    again = release(other, "v1.0.0", unreviewed=True, out=tmp_path / "elsewhere")
    assert files_of(again.release) == files_of(released)


def test_a_version_is_never_overwritten(workspace, tmp_path):
    folder = workspace.root / "releases" / "1.0.0"
    before = files_of(folder)
    assert release(workspace, "1.0.0", unreviewed=True).existed
    judge(workspace, reject=ids(folder)[:1])
    for out in (None, tmp_path / "elsewhere"):
        with pytest.raises(InputError, match="never overwritten"):
            release(workspace, "1.0.0", unreviewed=True, out=out)
    assert files_of(folder) == before
    assert [path.name for path in folder.parent.iterdir()] == ["1.0.0"]

    ledger.remember(workspace, folder, read_manifest(folder), published="lab/bench")
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="published to lab/bench"):
        release(workspace, "1.0.0", unreviewed=True)


def test_a_folder_whose_release_changed_is_not_served_from_the_cache(workspace, load):
    folder = workspace.root / "releases" / "1.0.0"
    gone = load(folder)["validation"]["id"][0]
    shutil.rmtree(folder)
    judge(workspace, reject=[gone])
    release(workspace, "2.0.0", unreviewed=True, out=folder)
    assert gone not in load(folder)["validation"]["id"]


@pytest.mark.parametrize("version", ["../1.0.0", "latest", "1.0.0\n", ""])
def test_a_version_must_look_like_one(cli, made, version):
    assert cli("release", version, "--unreviewed", "-w", made.root).code == 2


def test_a_folder_of_other_files_is_left_alone(cli, made, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert (
        "holds other files" in cli("release", "2.0.0", "--unreviewed", "--out", tmp_path, "-w", made.root).err
    )
    assert files_of(tmp_path) == {"notes.txt": b"mine"}


def test_the_card_states_measured_figures(released):
    turns = [turn for item, _ in read_items(released) for turn in item.turns]
    dependent = [turn for turn in turns if turn.depends_on and turn.options and turn.floor is not None]
    four = [turn.floor for turn in dependent if len(turn.options) == 4 and not turn.multiple]
    witnesses = sum(edge.evidence == "witness" for turn in turns for edge in turn.depends_on)
    text = card(released)
    assert "**No person verified these items.**" in text
    assert f"| with four options | {len(four)} | {fmean(four):.1%} | 25.0% |" in text
    assert f"| all choice turns | {len(dependent)} | {fmean(turn.floor for turn in dependent):.1%} |" in text
    assert f"| witness | {witnesses} |" in text
    assert "cc-by 2, cc-by-nc 2, cc-by-nd 2, unknown 2" in text


def test_the_funnel_accounts_for_every_built_item(released):
    _, build, filtered, selected = read_manifest(released).provenance.funnel
    assert build.kept == filtered.kept + sum(filtered.dropped.values())
    assert filtered.kept == selected.kept + sum(selected.dropped.values()) > selected.kept


def test_an_authors_text_stays_text_in_the_card(workspace):
    title = "A | <script>x</script>\n---\n# [b](c): yes"
    rebuild(workspace, replace(RECIPE, builders=("worlds",), release=ReleaseSettings(title=title)))
    text = card(release(workspace, "2.0.0", unreviewed=True).release)
    assert next(yaml.safe_load_all(text))["pretty_name"] == title
    assert r"# A \| &lt;script&gt;x&lt;/script&gt; --- \# \[b\](c): yes" in text


def test_the_card_has_authors_a_citation_an_example_and_any_origin(workspace):
    settings = ReleaseSettings(
        "R&D {set}", ("A. <One>", "Lab_2"), None, "other", "lab-terms", "https://example.org/terms"
    )
    rebuild(workspace, replace(RECIPE, builders=("worlds",), release=settings))
    workspace.replace(ITEMS, [replace(item, origin="composite") for item in views.items(workspace)], "sample")
    made = release(workspace, "2.0.0", unreviewed=True)
    text = card(made.release)
    assert next(yaml.safe_load_all(text))["license_link"] == settings.licence_link
    for said in ("By A. &lt;One&gt;, Lab_2.", r"title = {{R\&D set}}", r"author = {A. <One> and Lab\_2}"):
        assert said in text
    assert f"| composite | {made.items} | 100.0% | a photograph" in text
    (example,) = (item for item, _ in read_items(made.release) if f"Item {item.id} of" in text)
    assert all(markdown_text(turn.prompt) in text for turn in example.turns)


@pytest.mark.parametrize(("licence", "said"), [("CC BY-NC 4.0", "'cc-by-nc-4.0'"), ("other", "licence_link")])
def test_a_licence_that_the_hub_would_refuse_is_refused_before_any_work(workspace, licence, said):
    rebuild(workspace, replace(RECIPE, builders=("worlds",), release=ReleaseSettings(licence=licence)))
    with pytest.raises(InputError, match=said):
        release(workspace, "2.0.0", unreviewed=True)


def test_review_must_be_met_or_waived(cli, workspace):
    stopped = cli("release", "2.0.0", "-w", workspace.root)
    assert stopped.code == 1
    assert "review push" in stopped.err
    assert "--unreviewed" in stopped.err
    assert not (workspace.root / "releases" / "2.0.0").exists()

    rejected, *accepted = ids(workspace.root / "releases" / "1.0.0")[:12]
    review(workspace, accepted, [rejected])
    reviewed = release(workspace, "2.0.0")
    assert {*ids(reviewed.release)} <= {*accepted}
    for said in (f"People verified {reviewed.items} of the {reviewed.items} items", "0.71", "Reviewer 1"):
        assert said in card(reviewed.release)
    assert "Overridden" not in card(reviewed.release)
    assert rejected not in ids(release(workspace, "3.0.0", unreviewed=True).release)


def test_scripted_verdicts_are_not_reported_as_human_review(workspace):
    review(workspace, ids(workspace.root / "releases" / "1.0.0"), scripted=True)
    text = card(release(workspace, "2.0.0").release)
    assert "No person verified these items" in text
    assert [line[:22] for line in text.splitlines() if "0.71" in line] == ["The scripted verdicts'"]


def test_a_referred_item_waits_for_people_but_stays_in_the_provisional_selection(workspace):
    accepted, waiting = ids(workspace.root / "releases" / "1.0.0")[:2]
    judge(workspace, review=[accepted, waiting])
    review(workspace, [accepted])
    select_items(workspace, unreviewed=True)
    assert waiting in {item.id for item, _ in views.selected_items(workspace)}
    assert waiting not in ids(release(workspace, "2.0.0", unreviewed=True).release)
    assert status_of(workspace).dropped["select"]["referred_to_people"] == 1


def test_a_failed_proof_writes_nothing_unless_overridden_and_then_the_card_says_so(cli, workspace):
    items = list(views.items(workspace))
    broken = [replace(i, turns=tuple(replace(t, depends_on=()) for t in i.turns)) for i in items]
    workspace.replace(ITEMS, broken, "sample")
    arguments = ("release", "2.0.0", "--unreviewed", "-w", workspace.root)
    stopped = cli(*arguments, "--override", "audit")
    assert (stopped.code, "--override proofs" in stopped.err) == (1, True)
    assert [path.name for path in (workspace.root / "releases").iterdir()] == ["1.0.0"]
    assert cli(*arguments, "--override", "proofs", "--override", "audit").code == 0
    assert "- **proofs**: " in card(workspace.root / "releases" / "2.0.0")
    verified = cli("verify", "2.0.0", "-w", workspace.root, "--json")
    assert (verified.code, bool(verified.json["failed"])) == (1, True)


def test_an_audit_finding_stops_a_release(workspace, monkeypatch):
    audit_items = report.audit_items
    monkeypatch.setattr(
        report, "audit_items", lambda items, *rest, **named: audit_items(2 * [*items], *rest, **named)
    )
    rebuild(workspace, replace(RECIPE, audit=AuditSettings(fail_on=("duplicates",))))
    with pytest.raises(GateError, match="duplicates"):
        release(workspace, "2.0.0", unreviewed=True)
    passed = release(workspace, "2.0.0", unreviewed=True, override=["audit"])
    assert "- **audit**: " in card(passed.release)
    assert "duplicates" in [
        f["code"] for f in json.loads((passed.release / "audit.json").read_bytes())["findings"]
    ]


def test_row_groups_are_cut_by_bytes_and_store_a_shared_picture_once(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "ROW_GROUP_BYTES", 20_000_000)
    noise = io.BytesIO()
    Image.effect_noise((1200, 1200), 60).save(noise, "PNG", compress_level=0)
    turns = tuple(Turn(number, "text", "Which?", images=("images/a.png",)) for number in (1, 2, 3))
    items = [Item(str(number), "chain", "task", Source("c", "1"), turns) for number in range(12)]
    rows = (shards.row_of(item, lambda name: noise.getvalue()) for item in items)
    shards.write_shard(rows, shards.item_schema(), tmp_path / "test.parquet")
    assert pq.ParquetFile(tmp_path / "test.parquet").num_row_groups == 3
    assert (tmp_path / "test.parquet").stat().st_size < 3.1 * len(noise.getvalue())


def test_mlcroissant_validates_the_metadata_and_reads_the_records(released):
    import mlcroissant

    dataset = mlcroissant.Dataset(released / "croissant.json")
    assert not dataset.metadata.ctx.issues.errors
    items = {item.id: item for item, split in read_items(released) if (item.kind, split) == ("chain", "test")}
    records = {record["chains-test/id"].decode(): record for record in dataset.records("chains-test")}
    assert records.keys() == items.keys()
    for name, record in records.items():
        for read, turn in zip(record["chains-test/turns"], items[name].turns, strict=True):
            assert read["chains-test/turns/prompt"].decode() == turn.prompt
            assert [answer.decode() for answer in read["chains-test/turns/answers"]] == [*turn.answers]
            picture = read["chains-test/turns/first_image"]
            assert (picture and picture.size) == (
                Release(released).picture(turn.images[0]).size if turn.images else None
            )
