"""One function for each command. Each imports its stage when it runs, so that help is quick."""

from turnloom.api.building import (
    build,
    calibrate,
    check,
    demo,
    filter,
    ground,
    import_chains,
    ingest,
    run,
    score,
    select,
    trust,
)
from turnloom.api.evaluating import audit, evaluate, illustrate, profile, report, selfplay
from turnloom.api.inspecting import clean, gallery, items, show, sql, status
from turnloom.api.releasing import diff, export, forget, publish, release, restore, retire, verify
from turnloom.api.reviewing import (
    conversations_import,
    conversations_pull,
    conversations_push,
    correct,
    review_expert,
    review_pull,
    review_push,
    review_serve,
    review_status,
    rules_pull,
    rules_push,
)

__all__ = ["build", "calibrate", "check", "demo", "filter", "ground", "ingest", "run", "score", "select"]
__all__ += ["import_chains", "trust"]
__all__ += ["audit", "evaluate", "illustrate", "profile", "report", "selfplay"]
__all__ += ["clean", "gallery", "items", "show", "sql", "status"]
__all__ += ["diff", "export", "forget", "publish", "release", "restore", "retire", "verify"]
__all__ += ["conversations_import", "conversations_pull", "conversations_push"]
__all__ += ["review_expert", "review_pull", "review_push", "review_serve", "review_status"]
__all__ += ["correct", "rules_pull", "rules_push"]
