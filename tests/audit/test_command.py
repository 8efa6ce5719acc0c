import json
import random
import shutil
import subprocess
import sys

import pytest
from msgspec.structs import replace

from tests.audit.synthetic import PLANTERS, clean_items, with_splits, write_export
from tests.conftest import unavailable
from tests.release.store import STORED
from turnloom.records.filtering import FilterOutcome, filter_basis
from turnloom.records.funnel import Selected
from turnloom.stages.audit.report import audit_items, render_page
from turnloom.workspace import Workspace
from turnloom.workspace.tables import ITEMS, OUTCOMES, SELECTED

ITEMS_90 = clean_items(90)


def by_code(report):
    return {finding["code"]: finding for finding in report["findings"]}


def test_imug_link_counts_and_what_links_cannot_tell(cli, data):
    report = cli("audit", data / "imug", "--json").json
    assert report["items"] == 3113
    assert list(report["counts"].values()) == [
        *(4092, 3113, 2747, 129, 345),
        *(327, 880, 97, 61),
        *(719, 609, 28, 510, 169, 40),
    ]
    measures = report["structure"]["measures"]
    assert [measures[name] for name in ("length", "dependent_share", "alternation")] == [None] * 3
    assert report["structure"]["histograms"]["mistake_reach"]["0"] == 880
    assert [check["code"] for check in report["checks"] if check["effect"]] == ["template_monoculture"]


def test_clevr_dialog_needs_its_scenes_to_show_decoration(cli, data, tmp_path):
    folder = data / "dialogues" / "clevr_dialog"
    alone = shutil.copy(folder / "dialogs.json", tmp_path)
    assert "decorative_dependency" not in by_code(cli("audit", alone, "--json").json)
    report = cli("audit", alone, "--scenes", folder / "scenes.json", "--json").json
    (effect,) = by_code(report)["decorative_dependency"]["other_effects"]
    assert (effect["n"], round(effect["observed"]["value"] * effect["n"])) == (1029, 255)


def test_xtc_questions_have_leaks_and_bad_plurals(cli, data):
    report = cli("audit", data / "xtc" / "questions_only.txt", "--json").json
    assert any("wrong plural" in example["text"] for example in by_code(report)["bad_wording"]["examples"])
    assert "material" in by_code(report)["answer_leak"]["summary"]
    assert set(report["structure"]["measures"].values()) == {None}


def test_people_resemble_people_and_not_machines(cli, data, tmp_path):
    folder = data / "dialogues" / "visdial_flat"
    human = json.loads((folder / "human.json").read_text())
    (tmp_path / "a.json").write_text(json.dumps(human[:500]))
    (tmp_path / "b.json").write_text(json.dumps(human[500:]))
    halves = cli("audit", tmp_path / "a.json", "--reference", tmp_path / "b.json", "--json").json
    assert (
        halves["comparison"]["separability"] < 0.58 and halves["comparison"]["weighting"]["warning"] is None
    )
    assert {"needs history: precision", "needs history: recall"} <= {
        row["measure"] for row in halves["inference"]
    }
    machine = cli("audit", folder / "human.json", "--reference", folder / "machine.json", "--json").json
    assert machine["comparison"]["separability"] > 0.8 and machine["comparison"]["wording"]["giveaways"]
    edges = next(row for row in machine["comparison"]["distances"] if row["feature"] == "edges")
    assert abs(edges["weighted"] - edges["reference"]) < abs(edges["audited"] - edges["reference"]) / 4


def test_a_profile_as_reference_gives_weights_and_a_finding(cli, tmp_path):
    export = write_export(tmp_path / "items.jsonl", ITEMS_90)
    report = cli("audit", export, "--reference", "visdial", "--out", tmp_path / "out", "--json").json
    comparison = report["comparison"]
    assert (report["structure"]["edges"], comparison["edges"]) == ("proved", "inferred") and report[
        "inference"
    ]
    assert comparison["wording_by"] == "style" and "unlike_reference" in by_code(report)
    weights = [json.loads(line) for line in (tmp_path / "out" / "weights.jsonl").read_text().splitlines()]
    assert {row["id"] for row in weights} == {item.id for item in ITEMS_90}
    assert sum(row["weight"] for row in weights) == pytest.approx(90, abs=0.01)

    assert cli("profile", export, "--out", tmp_path / "own.json", "--json").json["dialogues"] == 90
    own = cli("audit", export, "--reference", tmp_path / "own.json", "--json").json
    assert own["comparison"]["edges"] == "declared" and not own["inference"]
    assert {row["wasserstein"] for row in own["comparison"]["distances"]} == {0}
    assert cli("profile", export, "--out", export).code == 2


def test_links_alone_cannot_be_compared_with_inferred_edges(cli, data):
    result = cli("audit", data / "imug", "--reference", "visdial")
    assert result.code == 2 and "like with like" in result.err


def test_fail_on_sets_the_exit_code_and_keeps_the_report(cli, tmp_path):
    export = write_export(tmp_path / "items.jsonl", ITEMS_90 + ITEMS_90[:20])
    assert cli("audit", export, "--fail-on", "length_cue,split_leak").code == 0
    for gate in ("duplicates", "any", "release"):
        result = cli("audit", export, "--fail-on", gate, "--json")
        assert result.code == 1 and "duplicates" in by_code(result.json) and "Keep one item" in result.err
    typo = cli("audit", export, "--fail-on", "duplicate")
    assert typo.code == 2 and "Did you mean 'duplicates'?" in typo.err


def test_a_workspace_is_audited_at_its_furthest_stage(cli, tmp_path):
    def audited():
        report = cli("audit", "-w", tmp_path, "--json").json
        return report["items"], report["notes"][0]

    workspace = Workspace.open_or_create(tmp_path)
    assert "turnloom build" in cli("audit", "-w", tmp_path).err
    workspace.replace(ITEMS, ITEMS_90)
    assert audited() == (90, "These are all built items, before the filter and selection.")
    outcomes = ["keep", "review", "reject"] * 30
    workspace.replace(OUTCOMES, [FilterOutcome(i.id, filter_basis(i), outcomes.pop()) for i in ITEMS_90])
    assert audited()[0] == 60
    workspace.replace(SELECTED, [Selected(item.id, "test") for item in ITEMS_90[1:3]])
    assert audited() == (2, "These are the items of the latest selection.")


def test_a_release_is_audited_like_the_selection_it_came_from(cli, tmp_path):
    workspace = shutil.copytree(STORED / "workspace-1-release-1", tmp_path / "stored")
    released = cli("audit", workspace / "releases" / "1.0.0", "--json").json
    selected = cli("audit", workspace, "--json").json
    assert released["format"] == "release" and released["structure"] == selected["structure"]
    assert {check["code"]: check["status"] for check in released["checks"]}["split_leak"] == "clear"


def test_the_page_does_not_depend_on_order_or_process():
    script = (
        "import sys; from tests.audit.synthetic import *; from turnloom.stages.audit.report import *; "
        "sys.stdout.buffer.write(render_page(audit_items(with_splits(clean_items(90)[::-1]))).encode())"
    )
    other = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert other.decode() == render_page(audit_items(with_splits(ITEMS_90)))


def test_in_a_browser_graphs_lead_to_items_and_text_stays_text(cli, tmp_path):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        unavailable("chromium is not installed")
    markup = "<img src=x.png><b>bold</b>"
    items = [
        replace(
            item,
            id=item.id + markup,
            task=markup,
            turns=tuple(replace(t, prompt=t.prompt + markup) for t in item.turns),
        )
        for item in PLANTERS["duplicates"](clean_items(300), random.Random(0))
    ]
    cli(
        "audit", write_export(tmp_path / "items.jsonl", items), "--reference", "magicbrush", "--out", tmp_path
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "audit.html").as_uri())
        for link in ("figure a svg", "#duplicates li a"):
            page.locator(link).first.click()
            assert markup in page.locator(".card:target td").nth(1).inner_text()
        assert page.locator("img").count() == 0 and len(requests) == 1
