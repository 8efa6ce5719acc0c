"""The items that the shipped recipes build. Their ids change only on purpose."""

import hashlib

import pytest

CORPORA = {
    "coco": "coco/annotations/*val2017.json",
    "gqa": "gqa/*.json",
    "vqav2": "vqav2/v2_*.json",
    "clevr": "clevr/scenes/*",
}
PINNED = {
    "coco": {
        "chains": (1003, "e43920188b4b"),
        "concepts": (295, "31d8a01eacc8"),
        "cycles": (91, "02680512bbc9"),
        "like-magicbrush": (95, "10ecabd51897"),
    },
    "gqa": {
        "chains": (654, "e14e8465e430"),
        "concepts": (66, "f37b61c53ed6"),
        "cycles": (38, "c14bd4d4f604"),
    },
    "vqav2": {
        "chains": (85, "0e5925976fb6"),
    },
    "clevr": {
        "chains": (900, "07152a87ea9f"),
        "concepts": (432, "e449362bab7e"),
        "cycles": (28, "10a37f33711c"),
    },
    "none": {
        "worlds": (3113, "4d7d55ea8f01"),
    },
}


@pytest.mark.parametrize(("corpus", "recipes"), PINNED.items(), ids=list(PINNED))
def test_ids_are_as_pinned(cli, data, tmp_path, corpus, recipes):
    if corpus in CORPORA:
        assert cli("ingest", *sorted(data.glob(CORPORA[corpus])), "-w", tmp_path).code == 0
    found = {}
    for recipe in recipes:
        assert cli("build", recipe, "-w", tmp_path).code == 0
        query = f"SELECT id FROM items WHERE recipe = '{recipe}' ORDER BY id"
        ids = [row["id"] for row in cli("sql", query, "-w", tmp_path, "--json").json["rows"]]
        found[recipe] = (len(ids), hashlib.sha256("".join(ids).encode()).hexdigest()[:12])
    assert found == recipes
