"""Gives Label Studio the roles that it lacks. It runs inside the server, where turnloom is not installed.

The owner may do anything. Everyone else gets only the requests in `_ROUTES`. Where Label Studio's own
answer would tell of other people, or obey a filter, the answer is made here.
"""

import json
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

_PUBLIC = re.compile(
    r"/(user/login|user/signup|logout|health|favicon\.ico|sw(-fallback)?\.js|api/version|api/token/refresh"
    r"|(static|react-app)/.+)"
)
_PROJECT_FIELDS = (
    *("id", "title", "label_config", "expert_instruction", "show_instruction", "show_skip_button"),
    *("enable_empty_annotation", "skip_queue"),
)
_TASK_FIELDS = ("id", "project", "data", "annotations", "drafts", "predictions", "unique_lock_id")
_ANSWER_FIELDS = ("result", "lead_time", "draft_id", "unique_id", "was_cancelled", "was_postponed")
_IDLE = """<!doctype html><title>Label Studio</title><meta http-equiv="refresh" content="30">
<body style="font: 18px sans-serif; margin: 20vh auto; max-width: 30em; text-align: center">
<h2>Nothing is waiting for you</h2><p>This page opens your queue when it has work.</p>
<p><a href="/logout">Log out</a></p>"""
# The page changes views without asking the server, and every other view would be one of errors.
_STAY = b"""<script>for (const name of ["pushState", "replaceState"]) {
  const change = history[name].bind(history);
  history[name] = (state, title, address) =>
    /labeling=1/.test(address) ? change(state, title, address) : location.assign("/");
}</script>"""
# The page says only that an answer was not saved, and never why.
_SAY_WHY = b"""<script>fetch = (send => async (...request) => {
  const reply = await send(...request);
  if (reply.status === 400) reply.clone().json().then(({refusal}) => refusal && alert(refusal), () => {});
  return reply;
})(fetch)</script>"""
# The key that confirms every turn first brings those below the fold into view, a screenful at a time.
_READ_ON = b"""<script>addEventListener("keydown", event => {
  const confirm = document.querySelector(".tl-done input"), place = document.activeElement;
  if (event.key !== "0" || event.ctrlKey || event.metaKey || event.altKey || !confirm) return;
  if (place.matches("textarea, input:not([type=checkbox], [type=radio])")) return;
  event.stopImmediatePropagation();
  if (event.repeat || [...document.querySelectorAll(".tl img")].some(picture => !picture.complete)) return;
  let view = confirm;
  while (view.parentElement && !(/auto|scroll/.test(getComputedStyle(view).overflowY)
    && view.scrollHeight > view.clientHeight)) view = view.parentElement;
  const {top} = view.getBoundingClientRect();
  const fold = document.querySelector(".lsf-bottombar").getBoundingClientRect().top;
  const unseen = [...document.querySelectorAll(".tl-turn")].map(turn => turn.getBoundingClientRect())
    .find(turn => turn.bottom > fold), before = view.scrollTop;
  if (unseen) view.scrollTop += unseen.top > top + 20 ? unseen.top - top - 8 : 0.9 * (fold - top);
  if (view.scrollTop === before) confirm.click();
}, true)</script>"""


def _load(name: str) -> Any:
    module, _, member = name.rpartition(".")
    return getattr(import_module(module), member)


def _json(body: Any, status: int = 200) -> Any:
    return _load("django.http.JsonResponse")(body, status=status, safe=False)


def _redirect(address: str) -> Any:
    return _load("django.http.HttpResponseRedirect")(address)


def _experts_file() -> Path:
    return Path(os.environ["LABEL_STUDIO_BASE_DATA_DIR"], "experts.txt")


def _experts() -> set[str]:
    """The addresses of those who came by the expert's invitation. Only the owner can change an address."""
    return set(_experts_file().read_text(encoding="utf-8").split()) if _experts_file().is_file() else set()


class _RefusedError(Exception):
    """The request is for something that is not this person's."""


def gate(respond: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The Django middleware."""

    def answer(request: Any) -> Any:
        path, user = request.path_info.rstrip("/"), request.user
        if _PUBLIC.fullmatch(path):
            return respond(request)
        invitation = f"/expert/{os.environ['TURNLOOM_EXPERT_KEY']}"
        if user.is_authenticated and secrets.compare_digest(path.encode(), invitation.encode()):
            with _experts_file().open("a", encoding="utf-8") as experts:
                experts.write(f"\n{user.email}")
            return _redirect("/")
        if _is_owner(request):
            response = respond(request)
            if (request.method, path, response.status_code) == ("GET", "/api/users", 200):
                return _json(
                    [each | {"invited_expert": each["email"] in _experts()} for each in response.data]
                )
            return response
        is_page = not path.startswith(("/api/", "/data/", "/heidi-tips"))
        if not user.is_authenticated:
            login = _load("django.contrib.auth.views.redirect_to_login")
            return login(request.get_full_path(), "/user/login/") if is_page else _json({}, 401)
        try:
            return _Visit(request, respond).answer(f"{request.method} {path}")
        except _RefusedError:
            return _redirect("/") if is_page else _json({"detail": "This is not part of your queue."}, 403)

    return answer


def _is_owner(request: Any) -> bool:
    """Anyone else's token is dropped, or the view would act as another account than was checked."""
    key = request.META.get("HTTP_AUTHORIZATION", "").removeprefix("Token ")
    tokens = _load("rest_framework.authtoken.models.Token").objects
    if request.user.is_superuser or tokens.filter(key=key, user__is_superuser=True).exists():
        return True
    request.META.pop("HTTP_AUTHORIZATION", None)
    return False


class _Visit:
    """One request by a reviewer or an expert."""

    def __init__(self, request: Any, respond: Callable[[Any], Any]) -> None:
        self.request, self.user, self.respond = request, request.user, respond
        role = "expert" if self.user.email in _experts() else "review"
        self.projects = _load("projects.models.Project").objects.filter(
            description__regex=rf"\[turnloom ({role}|conversations|rules) "
        )

    def answer(self, line: str) -> Any:
        for pattern, handler in _ROUTES.items():
            if match := re.fullmatch(pattern, line):
                return handler(self, *match.groups())
        raise _RefusedError

    def home(self) -> Any:
        for project in self.projects.order_by("id"):
            if any(not task.has_lock(self.user) for task in self._waiting(project).iterator()):
                return _redirect(f"/projects/{project.id}/data?labeling=1")
        return _load("django.http.HttpResponse")(_IDLE)

    def queue_page(self, project: str) -> Any:
        self._project(project)
        if self.request.GET.get("labeling") != "1":
            raise _RefusedError
        response = self.respond(self.request)
        response.content = response.content.replace(b"</head>", _STAY + _SAY_WHY + _READ_ON + b"</head>", 1)
        return response

    def settings(self, project: str = "") -> Any:
        found = self._project(project)
        size = found.tasks.count()
        counts = {"task_count": size, "task_number": size, "queue_total": size}
        return _json(
            {name: getattr(found, name) for name in _PROJECT_FIELDS}
            | counts
            | {"config_has_control_tags": True}
        )

    def history(self, project: str) -> Any:
        self._project(project)
        return self.respond(self.request)

    def next_task(self, project: str = "") -> Any:
        if self.request.method == "POST" and self.request.GET.get("id") != "next_task":
            raise _RefusedError
        found = self._project(project)
        choose = _load("projects.functions.next_task.get_next_task")
        # The table's queue would give everyone who is at work the same task.
        task, _ = choose(self.user, self._tasks(found).order_by("id"), found, dm_queue=False)
        return self._shown(task) if task else _json({"detail": "Your queue is empty."}, 404)

    def task(self, task: str) -> Any:
        found = self._task(task)
        served = self.user.histories.filter(project=found.project).values_list("data", flat=True)
        if not any(entry["taskId"] == found.id for history in served for entry in history):
            raise _RefusedError
        return self._shown(found)

    def new_answer(self, task: str) -> Any:
        """A second one would take the task out of a colleague's queue."""
        found = self._task(task)
        if self.user.annotations.filter(task=found).exists():
            raise _RefusedError
        return self._written(found.data.get("limits", ()))

    def new_draft(self, task: str, annotation: str | None) -> Any:
        self._task(task)
        if annotation:
            self._task(_only(self.user.annotations, annotation).task_id)
        return self._written()

    def own(self, kind: str, key: str) -> Any:
        task = self._task(_only(getattr(self.user, kind), key).task_id)
        return self._written(task.data.get("limits", ()) if kind == "annotations" else ())

    def _project(self, key: str) -> Any:
        return _only(self.projects, key or self.request.GET.get("project", ""))

    def _tasks(self, project: Any) -> Any:
        """Nobody is asked to rule on a dispute that they voted in."""
        disputes = project.tasks.filter(data__has_key="voters").values_list("id", "data__voters")
        return project.tasks.exclude(id__in=[task for task, voters in disputes if self.user.id in voters])

    def _waiting(self, project: Any) -> Any:
        return self._tasks(project).filter(is_labeled=False).exclude(annotations__completed_by=self.user)

    def _task(self, key: str) -> Any:
        task = _only(_load("tasks.models.Task").objects.filter(project__in=self.projects), key)
        if self.user.id in task.data.get("voters", ()):
            raise _RefusedError
        return task

    def _shown(self, task: Any) -> Any:
        """This serializer gives only the asker's own annotations and drafts."""
        context = {"request": self._plain(), "project": task.project, "annotations": True}
        fields = _load("tasks.serializers.NextTaskSerializer")(task, context=context).data
        fields["data"] = {
            key: value for key, value in fields["data"].items() if key not in ("voters", "limits")
        }
        return _json({name: fields[name] for name in _TASK_FIELDS})

    def _plain(self) -> Any:
        self.request.GET = _load("django.http.QueryDict")()
        self.request.query_params = self.request.GET
        return self.request

    def _written(self, limits: Iterable[list[str]] = ()) -> Any:
        """Label Studio lets a writer set any field, such as whose answer it is."""
        try:
            sent = dict(json.loads(self.request.body or "{}"))
            refusal = not sent.get("was_cancelled") and next(_refusals(sent.get("result", ()), limits), None)
        except (ValueError, TypeError, LookupError, AttributeError):
            raise _RefusedError from None
        if refusal:
            return _json({"refusal": f"Not saved: {refusal} Point at that text to edit or delete it."}, 400)
        self.request._body = json.dumps(
            {name: sent[name] for name in _ANSWER_FIELDS if name in sent}
        ).encode()
        self.request.META["CONTENT_TYPE"] = "application/json"
        return self.respond(self._plain())


def _refusals(result: Any, limits: Iterable[list[str]]) -> Iterator[str]:
    """What `pull` would refuse."""
    for control, pattern, reason in limits:
        texts = (text for part in result if part["from_name"] == control for text in part["value"]["text"])
        if (typed := " ".join(" ".join(texts).split())) and not re.fullmatch(pattern, typed):
            yield f'"{typed}" {reason}'


def _only(rows: Any, key: str | int) -> Any:
    if not re.fullmatch(r"[0-9]{1,15}", str(key)) or (row := rows.filter(id=key).first()) is None:
        raise _RefusedError
    return row


_VIEW = {"id": 1, "data": {"title": "Queue", "type": "list", "target": "tasks"}}
# The page drops a task's data unless the table has a column for it.
_COLUMNS = [{"id": "data", "title": "data", "type": "List", "target": "tasks"}]
_ROUTES: dict[str, Callable[..., Any]] = {
    r"GET ": _Visit.home,
    r"GET /projects/(\d+)/data": _Visit.queue_page,
    r"GET /api/projects/(\d+)": _Visit.settings,
    r"GET /api/dm/project": _Visit.settings,
    r"GET /api/projects/(\d+)/label-stream-history": _Visit.history,
    r"GET /api/projects/(\d+)/next": _Visit.next_task,
    r"POST /api/dm/actions": _Visit.next_task,
    r"GET /api/tasks/(\d+)": _Visit.task,
    r"POST /api/tasks/(\d+)/annotations": _Visit.new_answer,
    r"POST /api/tasks/(\d+)(?:/annotations/(\d+))?/drafts": _Visit.new_draft,
    r"(?:PATCH|DELETE) /api/(annotations|drafts)/(\d+)": _Visit.own,
    r"POST /api/(annotations)/(\d+)/convert-to-draft": _Visit.own,
    # A picture's address has a random part, and only its task gives that away.
    r"GET /(?:data/upload/\d+/\w+-\w+\.jpg|api/current-user/whoami)": lambda visit: visit.respond(
        visit.request
    ),
    # The queue's page also loads the task table, which is empty here.
    r"GET /api/users": lambda visit: _json([{"id": visit.user.id, "email": visit.user.email}]),
    r"GET /api/tasks": lambda _: _json({"total": 0, "tasks": []}),
    r"GET /api/dm/columns": lambda _: _json({"columns": _COLUMNS}),
    r"GET /api/dm/views": lambda _: _json([_VIEW]),
    r"GET /api/label_links": lambda _: _json({"results": []}),
    r"GET /api/ml": lambda _: _json([]),
}
