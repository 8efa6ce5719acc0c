import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import turnloom
from tests.scenes import chains_of, farm
from turnloom.errors import InputError
from turnloom.files.schemas import SCHEMA_RECORDS, schema_text
from turnloom.records.patch import Patch
from turnloom.resources import data_folder
from turnloom.workspace import Workspace
from turnloom.workspace.tables import ITEMS, PATCHES, SCENES


@pytest.fixture
def workspace(tmp_path):
    return Workspace.open_or_create(tmp_path / "it's a workspace")


def test_records_come_back_as_they_went_in_and_sql_reaches_their_turns(workspace, cli):
    items = chains_of(farm(), candidates_per_image=10)
    workspace.replace(ITEMS, items)
    assert list(workspace.read(ITEMS)) == items
    result = cli("sql", "SELECT count(*) AS n FROM turns", "-w", workspace.root, "--json")
    assert result.json["rows"] == [{"n": sum(len(item.turns) for item in items)}]
    assert cli("sql", "SELECT nothing", "-w", workspace.root).code == 2


def test_a_shard_is_not_live_until_it_is_committed(workspace):
    key = workspace.write_shard(SCENES, [farm()])
    assert not list(workspace.read(SCENES))
    workspace.commit({(SCENES, "all"): [key]})
    assert list(workspace.read(SCENES)) == [farm()]


def test_every_way_of_reading_names_a_damaged_shard(workspace):
    workspace.replace(SCENES, [farm()])
    (key,) = workspace.parts(SCENES)["all"]
    workspace.shard_path(SCENES.name, key).write_bytes(b"half a file")
    for rows in (workspace.read(SCENES), workspace.column(SCENES, "key"), map(workspace.count, [SCENES])):
        with pytest.raises(InputError, match=f"{key}.parquet is missing or damaged"):
            list(rows)


def test_a_log_survives_a_write_that_was_cut_off(workspace):
    first, second = Patch("a", "remove", "o1"), Patch("b", "remove", "o2")
    workspace.append(PATCHES, [first])
    with (workspace.root / "logs" / "patches.jsonl").open("a") as log:
        log.write('{"scene": "half')
    assert workspace.entries(PATCHES) == [first]
    workspace.append(PATCHES, [second])
    assert workspace.entries(PATCHES) == [first, second]


def test_a_second_command_is_turned_away(workspace):
    with workspace.locked():
        command = [sys.executable, "-m", "turnloom", "build", "worlds", "-w", workspace.root]
        result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert "Another command" in result.stderr


def test_a_newer_format_and_somebodys_own_folder_are_refused(workspace, tmp_path):
    (workspace.root / "workspace.json").write_text(json.dumps({"format": 99, "tables": {}}))
    with pytest.raises(InputError, match="Upgrade turnloom"):
        Workspace.open(workspace.root)
    with pytest.raises(InputError, match="holds other files"):
        Workspace.open_or_create(tmp_path)


def test_a_picture_name_cannot_leave_the_store(workspace):
    with pytest.raises(InputError, match="not the name of a stored picture"):
        workspace.images.path("images/../workspace.json")


@pytest.mark.parametrize("name", SCHEMA_RECORDS)
def test_the_shipped_schemas_match_the_records(name):
    assert (data_folder("schemas") / f"{name}.schema.json").read_text() == schema_text(name), (
        "run make schemas"
    )


def test_no_two_tables_share_a_name_not_even_with_one_that_older_workspaces_hold():
    source = "".join(path.read_text() for path in Path(turnloom.__file__).parent.rglob("*.py"))
    names = [*re.findall(r'\b(?:Table|Log)\("(\w+)"', source), "readings"]
    assert len(names) == len(set(names)) > 20
