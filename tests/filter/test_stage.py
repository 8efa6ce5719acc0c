import pytest
from PIL import Image

from tests.filter.samples import ASTRONAUT, BLIP, SIGLIP, SUIT, item, outcomes, photo, stored, use_settings
from turnloom.models import roles
from turnloom.models.backends.blip import Blip
from turnloom.records.filtering import FilterSettings
from turnloom.records.scene import Premise, Question, Scene
from turnloom.stages.filter import filter_items
from turnloom.workspace import views
from turnloom.workspace.tables import ITEMS, SCENES

TRUE = (
    Premise("visible", "person", ASTRONAUT),
    Premise("unique", "person", ASTRONAUT),
    Premise("absent", "dog"),
    Premise("attribute", "suit", SUIT, "orange", "color", rivals=("green", "purple")),
    Premise("relation", "woman", ASTRONAUT, "wearing", other="suit", other_box=SUIT),
    Premise("answer", question="Is the woman smiling?", value="yes"),
)
FALSE = {
    "not_visible": Premise("visible", "dog", ASTRONAUT),
    "not_absent": Premise("absent", "person"),
    "not_countable": Premise("count", "person", value="4"),
    "attribute_unclear": Premise("attribute", "suit", SUIT, "green", "color"),
    "answer_unclear": Premise("answer", question="What is she thinking about?", value="space"),
    "unanswerable": Premise("answer", question="Is the giraffe eating?", value="no"),
}


def test_true_premises_are_kept_and_each_false_one_is_named(workspace, cli, loads):
    picture, pair = stored(workspace, photo("astronaut")), Image.new("RGB", (1024, 512))
    for left in (0, 512):
        pair.paste(photo("astronaut"), (left, 0))
    twins = stored(workspace, pair)
    items = [item(reason, picture, TRUE[0], premise) for reason, premise in FALSE.items()]
    items.append(item("not_unique", twins, TRUE[1]))
    good = [
        item("true", picture, *TRUE, task="good"),
        item("two", twins, Premise("count", "person", value="2")),
    ]
    workspace.replace(ITEMS, [*items, *good])

    done = cli("filter", "-w", workspace.root, "--json").json
    found = outcomes(workspace)
    assert {name: one.reason for name, one in found.items() if one.outcome == "reject"} == {
        one.id: one.id for one in items
    }
    assert (done["kept"], done["rejected"]) == (2, 7)
    assert done["tasks"][0] == {"task": "describe", "items": 8, "rejected": 7, "referred": 0}
    absent = found["not_absent"]
    assert (absent.premise, absent.detail, absent.model) == (FALSE["not_absent"], "There is no person.", BLIP)
    assert absent.margin < 0 <= absent.score
    assert {one.id for one, _ in views.filtered_items(workspace)} == {"true", "two"}

    loads.clear()
    lenient = cli("filter", "-w", workspace.root, "--reject-below", 0, "--review-below", 1, "--json").json
    assert (lenient["probes_run"], loads) == (0, [])
    assert outcomes(workspace)["not_absent"].outcome == "review"


def test_an_interrupted_run_resumes_where_it_stopped(workspace, monkeypatch):
    use_settings(workspace, FilterSettings(detector="", matcher=""))
    pictures = [stored(workspace, photo(name)) for name in ("chelsea", "coffee")]
    workspace.replace(ITEMS, [item(name, name, Premise("visible", "cat")) for name in pictures])
    read, batches = Blip.read, []

    def interrupted(self, views):
        batches.append(views)
        if len(batches) == 2:
            raise KeyboardInterrupt
        return read(self, views)

    monkeypatch.setattr(roles, "PICTURES_AT_ONCE", 1)
    monkeypatch.setattr(Blip, "read", interrupted)
    with pytest.raises(KeyboardInterrupt):
        filter_items(workspace, device="cpu")
    assert outcomes(workspace) == {}
    done = filter_items(workspace, device="cpu")
    assert (done.probes_run, done.kept, done.rejected) == (1, 1, 1)


def test_people_s_answers_and_items_without_premises_need_no_model(workspace):
    votes = {
        "Clear?": ["2"] * 5 + ["two"] * 4 + ["3"],
        "Close?": ["2"] * 7 + ["3"] * 3,
        "Split?": ["2", "3"] * 5,
    }
    asked = tuple(Question(text, text, "2", tuple(answers)) for text, answers in votes.items())
    workspace.replace(SCENES, [Scene("s", (), questions=asked)])
    items = [item(text, "unread", Premise("answer", question=text, value="2"), scene="s") for text in votes]
    workspace.replace(ITEMS, [*items, item("world", None)])
    assert filter_items(workspace, model="not a model").models == {}
    assert {name: (one.outcome, one.score) for name, one in outcomes(workspace).items()} == {
        "Clear?": ("keep", 0.9),
        "Close?": ("review", 0.7),
        "Split?": ("reject", 0.5),
        "world": ("keep", None),
    }


def test_a_question_that_the_model_cannot_answer_goes_to_people(workspace):
    picture = stored(workspace, photo("chelsea"))
    workspace.replace(ITEMS, [item("open", picture, Premise("answer", question="Why?", value="fun"))])
    assert filter_items(workspace, model=SIGLIP).referred == 1
    assert outcomes(workspace)["open"].reason == "not_probed"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (FilterSettings(model="./no such folder"), "cannot be loaded"),
        (FilterSettings(detector=SIGLIP), "The detector cannot be"),
        (FilterSettings(model="facebook/detr-resnet-50"), "The answerer cannot be"),
    ],
)
def test_an_unusable_model_stops_the_filter(workspace, cli, settings, message):
    use_settings(workspace, settings)
    workspace.replace(ITEMS, [item("a", stored(workspace, photo("chelsea")), Premise("absent", "dog"))])
    result = cli("filter", "-w", workspace.root)
    assert result.code == 2 and message in result.err
    assert outcomes(workspace) == {}


@pytest.mark.parametrize("value", ["1.5", "-0.1", "nan"])
def test_a_threshold_is_a_share(workspace, cli, value):
    assert cli("filter", "-w", workspace.root, "--reject-below", value).code == 2
