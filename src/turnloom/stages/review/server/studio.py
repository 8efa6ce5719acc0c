"""A Label Studio server, through label-studio-sdk. Every failure becomes a message that names the mend."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import httpx
from tenacity import RetryCallState, retry, retry_if_result, stop_after_attempt

from turnloom.errors import InputError
from turnloom.network import may_use_proxy
from turnloom.stages.review.rounds import Person
from turnloom.stages.review.server.serve import is_served, saved_login, server_folder
from turnloom.workspace import Workspace

_TIMEOUT = httpx.Timeout(600, connect=10)
# The SDK would repeat a failed POST, and a repeated import doubles its tasks.
_ONCE: Any = {"max_retries": 0}


class RemoteTask(NamedTuple):
    id: int
    data: Any
    answers: int
    overlap: int
    """How many answers it asks for."""


def _wait(state: RetryCallState) -> float:
    asked = state.outcome.result().headers.get("retry-after", "") if state.outcome else ""
    return min(60, int(asked) if asked.isdecimal() else 2 ** (state.attempt_number - 1))


class _PatientClient(httpx.Client):
    """A request that got 429 was not carried out, so even an import can be repeated."""

    @retry(
        retry=retry_if_result(lambda reply: reply.status_code == 429),
        wait=_wait,
        stop=stop_after_attempt(8),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        return super().send(request, **options)


def connect(workspace: Workspace) -> "Studio":
    """The server that the environment names, or else the workspace's own."""
    url = os.environ.get("LABEL_STUDIO_URL", "").strip().rstrip("/")
    token = os.environ.get("LABEL_STUDIO_API_KEY", "").strip()
    # Asked for on any server, since it is what turns a copy of the workspace away.
    data = server_folder(workspace) if workspace.root.is_dir() else None
    login = saved_login(data) if data else None
    if data and login and url in ("", login.url):
        # Whatever else listens on that port is not this workspace's server.
        if not (url and token) and not is_served(data):
            raise InputError("This workspace's Label Studio is not running. Run `turnloom review serve`.")
        url, token = login.url, token or login.token
    if not url or not token:
        raise InputError(
            "No Label Studio is set. Run `turnloom review serve` in this workspace, "
            "or set LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY."
        )
    if not url.startswith(("http://", "https://")):
        raise InputError(f"LABEL_STUDIO_URL is {url!r}. Give a whole address, such as http://localhost:8080.")
    if not (token.isascii() and token.isprintable()):
        raise InputError("LABEL_STUDIO_API_KEY is not a token. Copy it again from Account & Settings.")
    return Studio(url, token)


class Studio:
    """A connection to a Label Studio, as its owner."""

    def __init__(self, url: str, token: str) -> None:
        from label_studio_sdk import LabelStudio

        self.url = url
        with self._explained():
            transport = _PatientClient(timeout=_TIMEOUT, follow_redirects=True, trust_env=may_use_proxy(url))
            self._sdk = LabelStudio(base_url=url, api_key=token, httpx_client=transport, timeout=600)
            if not getattr(self._sdk.users.whoami(), "id", None):
                raise ValueError

    def projects(self) -> dict[int, str]:
        """Each project's description, by id, the oldest first."""
        with self._explained():
            found = self._sdk.projects.list(include="id,description", page_size=100)
            return dict(sorted((project.id, project.description or "") for project in found))

    def create_project(self, title: str, description: str, config: str, **settings: Any) -> int:
        with self._explained():
            return self._sdk.projects.create(
                title=title, description=description, label_config=config, request_options=_ONCE, **settings
            ).id

    def require_overlap(self, project: int, reviewers: int) -> None:
        """Without it, one person's answer takes a task out of everyone's queue."""
        with self._explained():
            for _ in range(2):
                if self._sdk.projects.get(project).maximum_annotations >= reviewers:
                    return
                self._sdk.projects.update(project, maximum_annotations=reviewers)
        raise InputError(f"{self.url} will not give a task to {reviewers} people. Push with --reviewers 1.")

    def tasks(self, project: int) -> list[RemoteTask]:
        """Every task, or an error: the SDK's pager takes any 404 for the last page."""
        fields = "id,data,total_annotations,overlap"
        with self._explained():
            expected = self._sdk.projects.get(project).task_number
            found = {
                t.id: RemoteTask(t.id, t.data, t.total_annotations or 0, t.overlap)
                for t in self._sdk.tasks.list(
                    project=project, page_size=1000, fields="task_only", include=fields
                )
            }
        if len(found) < expected:
            raise InputError(
                f"{self.url} listed {len(found):,} of the {expected:,} tasks of project {project}. "
                "Run the command again."
            )
        return [found[task] for task in sorted(found)]

    def import_tasks(self, project: int, tasks: Sequence[Any]) -> None:
        with self._explained():
            self._sdk.projects.import_tasks(
                project, request=[{"data": data} for data in tasks], request_options=_ONCE
            )

    def update_task(self, task: int, data: Any) -> None:
        with self._explained():
            self._sdk.tasks.update(str(task), data=data)

    def set_overlap(self, task: int, answers: int) -> None:
        with self._explained():
            self._sdk.tasks.update(str(task), overlap=answers, is_labeled=not answers)

    def export(self, project: int) -> Any:
        """Every task with its annotations and drafts, as the Export button would save them."""
        with self._explained():
            chunks = self._sdk.projects.exports.download_sync(
                project, export_type="JSON", download_all_tasks=True, download_resources=False
            )
            return json.loads(b"".join(chunks))

    def people(self) -> list[Person]:
        with self._explained():
            users = self._sdk.users.list()
            return [Person(user.id, user.email, getattr(user, "invited_expert", None)) for user in users]

    def upload(self, project: int, files: Mapping[str, bytes]) -> None:
        with self._explained():
            parts = {name: (name, content) for name, content in files.items()}
            self._request(
                "POST", f"api/projects/{project}/import", params={"commit_to_project": "false"}, files=parts
            )

    def uploads(self, project: int) -> list[str]:
        """The addresses, from the server's root, of the project's files that are still on its disk."""
        with self._explained():
            files = self._sdk.files.list(project, all_=True)
            return [f"data/{file.file}" for file in files if file.size or "size" not in file.model_fields_set]

    def fetch(self, address: str) -> bytes:
        with self._explained():
            return self._request("GET", address).content

    def _request(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """The SDK has no call that uploads a file, or returns one. It still signs the request."""
        client = self._sdk._client_wrapper.httpx_client
        reply = client.request(path, method=method, request_options=_ONCE, **arguments)
        if not reply.is_success:
            raise self._refusal(reply.status_code, reply.text)
        return reply

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from label_studio_sdk.core.api_error import ApiError

        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise InputError(
                f"Label Studio cannot be reached at {self.url} ({error}). Start it (`turnloom review serve`) "
                "or mend LABEL_STUDIO_URL, then run the command again."
            ) from error
        except ApiError as error:
            raise self._refusal(error.status_code, error.body) from error
        except ValueError as error:
            raise InputError(
                f"{self.url} does not answer like Label Studio. Mend LABEL_STUDIO_URL."
            ) from error

    def _refusal(self, status: int | None, body: Any) -> InputError:
        if status == 429:
            return InputError(f"{self.url} keeps asking for fewer requests. Run the command again later.")
        if status in (401, 403):
            return InputError(
                f"{self.url} refused the token. Set LABEL_STUDIO_API_KEY to a personal access token from "
                "Account & Settings; legacy tokens work only where the organization allows them."
            )
        return InputError(
            f"{self.url} answered {status}: {_complaint(body)}\n"
            "Check that LABEL_STUDIO_URL is the server's root, and run the command again."
        )


def _complaint(body: Any) -> str:
    """What the server says went wrong, without its stack trace or its error page."""
    with suppress(ValueError, TypeError):
        body = json.loads(body)
    if not isinstance(body, dict):
        return "no reason given."
    return str(body.get("validation_errors") or body.get("detail"))[:300]
