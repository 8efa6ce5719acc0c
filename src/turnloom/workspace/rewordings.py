"""Items that an expert reworded or a model illustrated: derived from the built ones, and kept apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from turnloom.programs.proof import problems
from turnloom.programs.rulebook import Rulebook
from turnloom.progress import notice
from turnloom.records.item import Item, aside_id, item_id
from turnloom.records.reviewing import Rewording, UnusedRewording
from turnloom.workspace import views
from turnloom.workspace.illustrations import ILLUSTRATIONS, illustrated
from turnloom.workspace.store import Workspace
from turnloom.workspace.tables import ITEMS, REWORDED_PART, Table

REWORDINGS = Table("rewordings", Rewording)
UNUSED_REWORDINGS = Table("unused_rewordings", UnusedRewording)


def reworded(item: Item, prompts: Sequence[str]) -> Item:
    """The item with these prompts: a new id, and the same lineage and programs."""
    turns = tuple(
        replace(turn, prompt=prompt, standalone=prompt if turn.standalone == turn.prompt else turn.standalone)
        for turn, prompt in zip(item.turns, prompts, strict=True)
    )
    return replace(item, id=item_id(turns), turns=turns, asides=item.asides and aside_id(turns))


def refresh_rewordings(workspace: Workspace) -> None:
    """Derive these items again, so that each follows its original: call it after any build."""
    prompts = {rewording.item: rewording.prompts for rewording in workspace.read(REWORDINGS)}
    illustrations = defaultdict(list)
    for illustration in workspace.read(ILLUSTRATIONS):
        illustrations[illustration.item].append(illustration)
    parts = workspace.parts(ITEMS)
    if not (prompts or illustrations or REWORDED_PART in parts):
        return

    def versions_of(item: Item) -> Iterator[Item]:
        made = [reworded(item, prompts.pop(item.id))] if item.id in prompts else []
        for version in (*made, *(illustrated(item, each) for each in illustrations.pop(item.id, ()))):
            yield from (version, *versions_of(version))

    built = (item for part in sorted(parts.keys() - {REWORDED_PART}) for item in workspace.read(ITEMS, part))
    derived = [version for item in built for version in versions_of(item)]
    scenes, rules = views.scenes_of(workspace, derived), Rulebook(workspace.root)
    sound, unused = [], []
    for item in derived:
        # Dialogues without programs have no proof for new words to spoil.
        if faults := item.turns[0].program and problems(item, scenes.get(item.scene), rules[item.rules]):
            notice(f"An expert's wording is not used ({item.task}): {faults[0]}.")
            unused.append(UnusedRewording(item.id, faults[0]))
        else:
            sound.append(item)
    workspace.commit(
        {
            (ITEMS, REWORDED_PART): workspace.write_shards(ITEMS, sound),
            (UNUSED_REWORDINGS, "all"): workspace.write_shards(UNUSED_REWORDINGS, unused),
        }
    )
