import re

from tests.scenes import RULES
from turnloom.language.english import mentions
from turnloom.programs.proof import problems


def assert_sound(item, scene):
    """What holds of every built item."""
    assert problems(item, scene, RULES) == [], item
    for turn in item.turns:
        assert not re.search(r"[{}]|  |\bNone\b|\b(the the|a a|right now)\b", turn.prompt), turn.prompt
        assert turn.prompt.lstrip("“")[0].isupper()
        assert not any(mentions(turn.prompt, answer) for answer in turn.answers), turn
        if turn.output == "image":
            assert 2 <= len(turn.rubric) <= 6, turn
        else:
            assert turn.dynamic != bool(turn.answers), turn
            assert not turn.options or set(turn.answers) <= set(turn.options)
        if turn.dynamic:
            assert turn.standalone is None
        if turn.standalone and turn.depends_on and item.kind == "chain":
            assert not re.search(
                r"you (just )?(named|made|picked|gave|drew)|your new|in mind", turn.standalone
            )
        for edge in turn.depends_on:
            if edge.witness and turn.options:
                assert set(edge.witness.then) <= set(turn.options)
                assert set(edge.witness.then) != set(turn.answers)
            if edge.kind == "answer":
                assert re.search(
                    r"\b(you|it|that|those|them|Same|other one|than one|in (all|total)|altogether)\b",
                    turn.prompt,
                ), turn.prompt
