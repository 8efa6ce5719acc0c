"""Checks a release: at the gates before it is written, and then from its own files alone."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import msgspec

from turnloom.errors import GateError, InputError
from turnloom.files.schemas import schema_problem
from turnloom.files.text import file_sha256, read_json_lines
from turnloom.programs.proof import problems
from turnloom.progress import track
from turnloom.records.base import Record, digest
from turnloom.records.manifest import CONFIGS, Gate, Override
from turnloom.records.patch import apply_patches
from turnloom.stages.release.packaging.material import scenes_by_key
from turnloom.stages.release.packaging.withholding import content_name, public_item, seed_of
from turnloom.workspace.packaged import (
    MANIFEST,
    PICTURES,
    SCENES,
    Release,
    is_release,
    read_manifest,
    seal_of,
    shard_pictures,
)

_SEAL = re.compile(rb'"seal": "([0-9a-f]{64})"')


class Verification(Record, frozen=True):
    """`ok` if there are no `problems`. Items are not read while any file is damaged."""

    ok: bool
    problems: tuple[str, ...]
    version: str | None = None
    seal: str | None = None
    files: int = 0
    proved: int = 0
    failed: tuple[str, ...] = ()
    """The ids of the items that fail their schema or their proofs."""
    withheld: int = 0
    """Items that only the key can prove."""


def verify(folder: Path, key: Path | None = None) -> Verification:
    if damaged := tuple(file_problems(folder)):
        return Verification(False, damaged)
    release = Release(folder, key)
    manifest = release.manifest
    found = [*_line_problems(folder), *_picture_problems(release), *_layout_problems(release)]
    found += [*_key_problems(release), *_review_problems(release), *_correction_problems(release)]
    scenes = scenes_by_key(release.scenes())
    proved, failed = 0, []
    for item, split in track(release.items(), "Proving", manifest.contents.items):
        broken = schema_problem("item", msgspec.json.decode(msgspec.json.encode(item)))
        if not broken and item.rules and not _holds_rules(release, item.rules):
            broken = f"its rules, rules/{item.rules}.json, are missing or were changed"
        if not broken and release.lacks_answers(split):
            continue
        faults = (
            [broken] if broken else problems(item, scenes.get(item.scene or ""), release.rules[item.rules])
        )
        found += [f"Item {item.id}: {fault}" for fault in faults]
        failed += [item.id] if faults else []
        proved += not faults
    withheld = manifest.withheld.items if manifest.withheld and not key else 0
    files = len(manifest.files) + 1
    return Verification(
        not found, tuple(found), manifest.version, manifest.seal, files, proved, tuple(failed), withheld
    )


def file_problems(folder: Path) -> Iterator[str]:
    """Files that are missing, changed or unexpected. Hidden ones, such as a clone's, are passed over."""
    if is_release(folder):
        content = (folder / MANIFEST).read_bytes()
        seal = _SEAL.search(content)
        if seal is None or seal_of(content, seal[1].decode()) != seal[1].decode():
            converted = " Its line ends were converted." if b"\r\n" in content else ""
            yield f"{MANIFEST} does not match its own seal.{converted}"
            return
    manifest = read_manifest(folder)
    for file in track(manifest.files, "Hashing"):
        path = folder / file.path
        if not path.is_file():
            yield f"{file.path} is missing."
        elif path.stat().st_size != file.size or file_sha256(path) != file.sha256:
            yield f"{file.path} does not match its hash."
    expected = {MANIFEST, *(file.path for file in manifest.files)}
    for name in sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file()):
        if name.as_posix() not in expected and not any(part.startswith(".") for part in name.parts):
            yield f"{name.as_posix()} is not part of the release."


def refuse_damaged(folder: Path) -> None:
    if problem := next(file_problems(folder), None):
        raise InputError(f"{folder}: {problem} `turnloom verify` lists what is wrong.")


def _holds_rules(release: Release, name: str) -> bool:
    """Rules are named by their hash, so a change shows even under a new seal."""
    return any(f.path == f"rules/{name}.json" and f.sha256.startswith(name) for f in release.manifest.files)


def _line_problems(folder: Path) -> Iterator[str]:
    for name, schema in ((SCENES, "scene"), (PICTURES, "picture")):
        for number, document in read_json_lines(folder / name):
            if problem := schema_problem(schema, document):
                yield f"{name}, line {number}: {problem}"


def _picture_problems(release: Release) -> Iterator[str]:
    faults = {}
    for shard in track(release.manifest.shards, "Checking pictures"):
        for _, name, content in shard_pictures(release.folder / shard.path):
            entry = release.pictures.get(name)
            if entry is None:
                faults[name] = f"has no line in {PICTURES}"
            elif content is None and (entry.shard or not release.manifest.by_reference):
                faults[name] = "is missing"
            elif content is not None and hashlib.sha256(content).hexdigest() != entry.sha256:
                faults[name] = "does not match its hash"
            elif content is not None and not entry.shard:
                faults[name] = "is included, though it is listed as held by reference"
    return (f"Picture {name} {fault}." for name, fault in faults.items())


def _layout_problems(release: Release) -> Iterator[str]:
    manifest = release.manifest
    counts: Counter[tuple[str | None, str | None]] = Counter()
    ids: Counter[str] = Counter()
    splits = defaultdict(set)
    for item, split in release.public_items():
        counts[CONFIGS[item.kind], split] += 1
        ids[item.id] += 1
        for picture in item.premises_by_photo or [item.group]:
            splits[picture].add(split)
    stated: Counter[tuple[str | None, str | None]] = Counter()
    for shard in manifest.shards:
        stated[shard.config, shard.split] += shard.rows or 0
    hidden = manifest.withheld.hidden if manifest.withheld else 0
    if counts != stated or counts.total() + hidden != manifest.contents.items:
        yield f"The shards do not hold the numbers of items that {MANIFEST} states."
    yield from (f"Item {item} appears {count} times." for item, count in ids.items() if count > 1)
    yield from (f"{group} is in several splits." for group, names in splits.items() if len(names) > 1)


def _key_problems(release: Release) -> Iterator[str]:
    """The key's proofs count only if its items are the ones that the public rows show."""
    header = release.key_header
    if header is None:
        return
    public = {item.id: digest(item) for item, split in release.public_items() if split == header.split}
    for item, split in release.items():
        if split == header.split:
            shown = {name for turn in item.turns for name in turn.images}
            drawn = shown.intersection(drawing.name for drawing in item.drawings)
            names = {
                name: content_name(name, hashlib.sha256(release.picture_bytes(name)).hexdigest())
                for name in drawn
            }
            expected = public_item(item, seed_of(item, header.recipes), names)
            if public.get(expected.id) == digest(expected):
                del public[expected.id]
    yield from (f"Item {item} is not what the key holds." for item in public)


def _review_problems(release: Release) -> Iterator[str]:
    """Whether the shipped verdicts bear out the decisions, and those the items and the card's counts."""
    log, stated = release.review, release.manifest.review
    if not log.decisions:
        return
    tasks = defaultdict(list)
    for verdict in log.verdicts:
        tasks[verdict.round, verdict.item].append(verdict)
    # By item, whether people, and not scripts, found it sound.
    sound: dict[str, bool] = {}
    for verdicts in tasks.values():
        deciders = [verdict for verdict in verdicts if verdict.stage == "expert"] or verdicts
        item = deciders[0].reworded_as if any(each.faulty_turns for each in deciders) else deciders[0].item
        sound[item] = sound.get(item) or not deciders[0].scripted
    decisions, covered = {each.item: each for each in log.decisions}, {each.item for each in log.covered}
    verified = 0
    for name in (item.id for item, split in release.items() if not release.lacks_answers(split)):
        decision = decisions.get(name)
        if decision and decision.status == "accepted":
            verified += not decision.scripted
            if name not in sound or not (decision.scripted or sound[name]):
                yield f"Item {name} is listed as accepted, which its verdicts do not bear out."
        elif (decision and decision.status == "rejected") or not (stated.waived or name in covered):
            yield f"Item {name} was released, though review did not allow it."
    if release.manifest.withheld and not release.key:
        return
    if verified != stated.verified:
        yield f"{MANIFEST} says that people verified {stated.verified:,} items, and the log {verified:,}."
    for figures in stated.summary.reviewers if stated.summary else ():
        votes = [verdict for verdict in log.verdicts if verdict.reviewer == figures.name]
        flagged = sum(bool(vote.faulty_turns) for vote in votes if not vote.planted)
        caught = sum(not vote.faulty_turns.isdisjoint(vote.planted) for vote in votes)
        if (len(votes), flagged, caught) != (figures.tasks, figures.flagged, figures.caught):
            yield f"The figures of {figures.name} are not those of their verdicts."


def _correction_problems(release: Release) -> Iterator[str]:
    """A scene that has its corrections does not change when they are made again."""
    patches = defaultdict(list)
    for patch in release.review.corrections:
        patches[patch.scene].append(patch)
    for scene in release.scenes(patches) if patches else ():
        again = apply_patches(scene, patches[scene.key])
        if any(
            {*getattr(again, part)} != {*getattr(scene, part)}
            for part in ("objects", "relations", "questions")
        ):
            yield f"The scene {scene.key} lacks a correction that the release lists."


def pass_gates(failures: Mapping[Gate, str | None], overridden: Collection[str]) -> tuple[Override, ...]:
    """The failures that the author chose to pass. Any other stops the release."""
    failed = {gate: failure for gate, failure in failures.items() if failure}
    if stopping := [gate for gate in failed if gate not in overridden]:
        flags = " ".join(f"--override {gate}" for gate in stopping)
        found = "\n".join(failed[gate] for gate in stopping)
        raise GateError(
            f"{found}\nNothing was written. To release all the same and say so in the card: {flags}"
        )
    return tuple(Override(gate, failure) for gate, failure in failed.items())
