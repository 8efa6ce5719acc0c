"""Publishes a release to the Hugging Face Hub as one commit and a tag. Every step can be run again."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, errors
from huggingface_hub.hf_api import DatasetInfo, RepoFile
from msgspec.structs import replace

from turnloom.errors import GateError, InputError
from turnloom.files.text import file_sha256
from turnloom.progress import notice
from turnloom.records.base import Record
from turnloom.records.manifest import Manifest
from turnloom.stages.release.load_back import load_back
from turnloom.stages.release.packaging.licences import check_hub_licence, obstacles
from turnloom.stages.release.verification import refuse_damaged
from turnloom.stages.release.versions.disclosure import disclosures, refuse_opened_since
from turnloom.stages.release.versions.ledger import remember
from turnloom.workspace import Workspace
from turnloom.workspace.packaged import MANIFEST, Release, read_manifest

_KEPT = {".gitattributes"}


class Publication(Record, frozen=True):
    """What publishing did or, in a dry run, would do."""

    repo: str
    tag: str
    private: bool
    dry_run: bool
    steps: tuple[str, ...]
    """Some of `create`, `commit` and `tag`; none if the version was already there."""
    files: tuple[str, ...]
    deleted: tuple[str, ...]
    """Files of the head that this version lacks. Earlier tags keep them."""
    commit: str | None
    licence_obstacles: dict[str, int]
    """Why the pictures could not be made public, with the number that each reason covers."""
    loaded_rows: int | None = None


def publish(
    release: Release,
    repo: str,
    workspace: Workspace | None,
    *,
    public: bool = False,
    dry_run: bool = False,
    parent: str | None = None,
    open_answers: bool = False,
) -> Publication:
    """Upload, tell the workspace that the version is taken for good, and load the tag back."""
    if workspace and release.manifest.withheld:
        refuse_opened_since(release, disclosures(workspace))
    done = upload(release, repo, public=public, dry_run=dry_run, parent=parent, open_answers=open_answers)
    if dry_run:
        return done
    if workspace:
        remember(workspace, release.folder, release.manifest, published=repo)
    notice(f"Loading {done.tag} back with an empty cache.")
    return replace(done, loaded_rows=load_back(release, repo, done.tag))


def upload(
    release: Release,
    repo: str,
    *,
    public: bool = False,
    dry_run: bool = False,
    parent: str | None = None,
    open_answers: bool = False,
) -> Publication:
    """Make the tag `v<version>` of `repo` hold this release. `parent` accepts a head that no tag names."""
    if repo.count("/") != 1:
        raise InputError(f"{repo!r} is not a repository's full name. Give it as OWNER/NAME.")
    refuse_damaged(release.folder)
    check_hub_licence(release.manifest)
    barred = obstacles(release.pictures.values(), release.manifest)
    if public and barred:
        reasons = "".join(f"\n- {count:,} pictures: {reason}." for reason, count in barred.items())
        raise GateError(
            f"Version {release.manifest.version} cannot be made public.{reasons}\nRelease a new version, "
            'with picture_licences = ["cc-by", "cc-by-sa", "cc0", "public-domain"] under [release] in the '
            "recipe, or with --by-reference, which leaves the photographs out for `turnloom restore` to put "
            "back. If the pictures are your own, set assumed_picture_licence there."
        )
    with _hub_errors(repo):
        remote = _Remote(release, repo, public, open_answers)
        plan = replace(remote.plan(parent), dry_run=dry_run, licence_obstacles=barred)
        return plan if dry_run else remote.carry_out(plan, parent)


class _Remote:
    """A dataset repository, as the place for one release."""

    def __init__(self, release: Release, repo: str, public: bool, open_answers: bool) -> None:
        self._api = HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)
        self._release, self._repo, self._public = release, repo, public
        self._open_answers = open_answers
        self._tag = f"v{release.manifest.version}"
        self._hashes = {file.path: file.sha256 for file in release.manifest.files}
        self._hashes[MANIFEST] = file_sha256(release.folder / MANIFEST)

    def plan(self, parent: str | None) -> Publication:
        """The steps that are still to do. `commit` is the one to tag, or else to build on."""
        plan = Publication(self._repo, self._tag, not self._public, False, (), (), (), None, {})
        files = tuple(sorted(self._hashes))
        head = self._info()
        if head is None:
            return replace(plan, steps=("create", "commit", "tag"), files=files)
        self._check_visibility(head)
        if tagged := self._tagged_commit():
            return replace(plan, commit=tagged)
        there = self._files(head.sha)
        if self._is_ours(there):
            return replace(plan, steps=("tag",), commit=head.sha)
        accepted = parent is not None and len(parent) >= 7 and (head.sha or "").startswith(parent)
        if not accepted and (parent is not None or (there and not self._is_tagged(head.sha))):
            raise GateError(
                f"The head of {self._repo} is {head.sha}, which is not {parent or 'a tagged version'}: "
                "someone changed it, or another version was committed and not tagged. Look at it. To publish "
                f"on top of it and replace its files, add --parent {head.sha}"
            )
        self._check_withholding()
        deleted = tuple(sorted(there.keys() - self._hashes.keys()))
        return replace(plan, steps=("commit", "tag"), files=files, deleted=deleted, commit=head.sha)

    def carry_out(self, plan: Publication, parent: str | None) -> Publication:
        if "create" in plan.steps:
            self._api.create_repo(self._repo, repo_type="dataset", private=not self._public, exist_ok=True)
            # The Hub ignores `private` if the repository appeared meanwhile, so look again.
            fresh = self.plan(parent)
            if "create" in fresh.steps:
                raise InputError(f"{self._repo} cannot be read after its creation. Check the token's rights.")
            plan = replace(fresh, steps=("create", *fresh.steps), licence_obstacles=plan.licence_obstacles)
        if "commit" in plan.steps:
            notice(f"Uploading {len(plan.files):,} files to {self._repo}.")
            plan = replace(plan, commit=self._commit(plan))
        if "tag" in plan.steps:
            self._api.create_tag(
                self._repo, tag=self._tag, revision=plan.commit, repo_type="dataset", exist_ok=True
            )
            # `exist_ok` hides a tag that someone else has just made.
            if self._tagged_commit() is None:
                raise GateError(f"{self._repo} does not show the tag {self._tag} yet. Run this again.")
        return plan

    def _commit(self, plan: Publication) -> str:
        manifest = self._release.manifest
        return self._api.create_commit(
            self._repo,
            [
                *(CommitOperationAdd(name, self._release.folder / name) for name in plan.files),
                *(CommitOperationDelete(name) for name in plan.deleted),
            ],
            commit_message=f"Release {manifest.version}",
            commit_description=f"Seal: {manifest.seal}",
            repo_type="dataset",
            parent_commit=plan.commit,
        ).oid

    def _check_visibility(self, info: DatasetInfo) -> None:
        if not info.private and not self._public:
            raise GateError(
                f"{self._repo} is public, and nothing was uploaded. Add --public if you mean that, "
                "or name another repository."
            )
        if info.private and self._public:
            raise GateError(
                f"{self._repo} is private. Making it public would expose every earlier commit, whose "
                "licences and answers were not checked. Name a new repository, or leave out --public."
            )

    def _check_withholding(self) -> None:
        """Every commit stays readable, tagged or not."""
        ours = self._release.manifest.withheld
        for theirs in self._manifests():
            if ours and not (theirs.withheld and theirs.withheld.split == ours.split):
                raise GateError(
                    f"The history of {self._repo} holds version {theirs.version} with open answers, so "
                    f"{ours.split} cannot be called withheld there. Name a new repository."
                )
            if not ours:
                if theirs.withheld and not self._open_answers:
                    raise GateError(
                        f"Version {theirs.version} in {self._repo} withholds the answers of "
                        f"{theirs.withheld.split}, unlike this one. If you mean that, add --open-answers."
                    )
                return

    def _manifests(self) -> Iterator[Manifest]:
        """Of each commit that has one, the latest first."""
        for commit in self._api.list_repo_commits(self._repo, repo_type="dataset"):
            if MANIFEST in self._files(commit.commit_id):
                with TemporaryDirectory() as cache:
                    path = self._api.hf_hub_download(
                        self._repo, MANIFEST, repo_type="dataset", revision=commit.commit_id, cache_dir=cache
                    )
                    yield read_manifest(Path(path).parent)

    def _tagged_commit(self) -> str | None:
        tagged = self._info(self._tag)
        if tagged and not self._is_ours(self._files(tagged.sha)):
            raise GateError(
                f"The tag {self._tag} of {self._repo} points at {tagged.sha}, which holds other files. "
                "A version is never overwritten: release these items under a new one."
            )
        return tagged.sha if tagged else None

    def _is_tagged(self, commit: str | None) -> bool:
        # An annotated tag's own hash is not its commit's, so each is resolved.
        tags = self._api.list_repo_refs(self._repo, repo_type="dataset").tags
        return any((info := self._info(tag.name)) and info.sha == commit for tag in tags)

    def _info(self, revision: str | None = None) -> DatasetInfo | None:
        absent = errors.RevisionNotFoundError if revision else errors.RepositoryNotFoundError
        try:
            return self._api.dataset_info(self._repo, revision=revision)
        except absent:
            return None

    def _files(self, commit: str | None) -> dict[str, RepoFile]:
        tree = self._api.list_repo_tree(self._repo, recursive=True, revision=commit, repo_type="dataset")
        return {file.path: file for file in tree if isinstance(file, RepoFile) and file.path not in _KEPT}

    def _is_ours(self, files: dict[str, RepoFile]) -> bool:
        return files.keys() == self._hashes.keys() and all(
            file.lfs.sha256 == self._hashes[name]
            if file.lfs
            else file.blob_id == _blob_id(self._release.folder / name)
            for name, file in files.items()
        )


def _blob_id(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


@contextmanager
def _hub_errors(repo: str) -> Iterator[None]:
    try:
        yield
    except errors.HFValidationError as error:
        raise InputError(f"{repo!r} is not a repository's name. {error}") from error
    # The client raises the last two for a failed upload and for a card that the Hub refuses.
    except (OSError, _transport_error(), RuntimeError, ValueError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status == 412:
            raise GateError(
                f"The head of {repo} moved during the upload, so nothing was committed."
            ) from error
        log_in = "Log in with `hf auth login`, or set HF_TOKEN to a token that may write there. "
        mend = log_in if status in (401, 403) else ""
        raise InputError(
            f"Publishing to {repo} stopped: {' '.join(str(error).split())} {mend}"
            "No version is left half published. Run the same command again to resume."
        ) from error


def _transport_error() -> type[Exception]:
    """The root error of whichever HTTP library this version of the client is built on."""
    return next(base for base in errors.HfHubHTTPError.__mro__ if base.__name__ == "HTTPError")
