"""Whether each harness scores a scripted model as `eval` does, turn by turn.

python -m benchmarks.export_harnesses RELEASE [--split NAME] [--inspect] [--lmms-eval PYTHON]
    [--vlmevalkit PYTHON RUN_PY]

PYTHON has that harness installed. The model is served on this machine, and its reply depends on its own
earlier ones, so a harness that shows it another history gets another score.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import turnloom
from tests.evaluate.simulated import pictures, serving, texts
from turnloom.records.base import unit_hash
from turnloom.stages.evaluate.runs import read_run

STYLES = (
    "{}",
    "It is {}",
    "<think>Or A?</think>{}",
    "So \\boxed{{{}}}",
    "Hm.\n\nAnswer: {}",
    "{} or E",
    "({})",
)

# lmms-eval's own loop over rounds is in its vllm back end, whose engine alone is replaced.
LMMS_EVAL = """
import sys, openai
from lmms_eval import evaluator
from lmms_eval.api.model import lmms
from lmms_eval.models.chat.vllm import VLLM
from lmms_eval.protocol import ChatMessages
from lmms_eval.tasks import TaskManager
import json

folder, url = sys.argv[1:]
client = openai.OpenAI(base_url=url, api_key="none")

class Served(VLLM):
    def __init__(self): lmms.__init__(self)
    rank, world_size = 0, 1
    def _resolve_sampling_params(self, settings): return {}
    def _to_openai_messages(self, messages): return ChatMessages(messages=messages).to_openai_messages()
    def _chat_once(self, messages, settings):
        return client.chat.completions.create(model="m", messages=messages).choices[0].message.content

tasks = TaskManager(include_path=folder, include_defaults=False)
found = {}
for model, settings, histories in [
    (Served(), "", ["own"]),
    ("openai", f"model=m,base_url={url},api_key=none", ["oracle", "standalone"]),
]:
    names = [f"turnloom_{history}" for history in histories]
    done = evaluator.simple_evaluate(model, settings, tasks=names, task_manager=tasks, bootstrap_iters=0)
    for history, name in zip(histories, names):
        rows = [row for sample in done["samples"][name] for row in sample["accuracy"]]
        found[history] = done["results"][name]["accuracy,none"], {row["id"]: row["score"] for row in rows}
print(json.dumps(found))
"""

INSPECT = """
import json, sys
sys.modules["turnloom"] = None
from inspect_ai import eval

found = {}
for history, name in (("oracle", "gold"), ("standalone", "none")):
    model = {"model": "openai-api/local/m", "model_base_url": sys.argv[1]}
    (log,) = eval("task.py", task_args={"history": name}, display="none", log_images=False, **model)
    scores = {one.id: int(one.scores["exact_reply"].value == "C") for one in log.samples}
    found[history] = log.results.scores[0].metrics["accuracy"].value, scores
print(json.dumps(found))
"""


class Moody:
    """Its reply follows from the end of the question, its own earlier replies and the pictures' sizes."""

    def reply(self, messages):
        earlier = [said for said in texts(messages, "assistant") if said != "Here is the image."]
        asked = texts(messages, "user")[-1].split("\n")
        seen = (
            asked[-3:-1] if asked[-1].startswith("Answer with") else [],
            [p.size for p in pictures(messages)],
        )
        style = STYLES[int(unit_hash(seen, earlier) * len(STYLES))]
        return style.format("ABb"[int(unit_hash(earlier, seen) * 3)])


MODEL = Moody()


def printed(*command, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    if done.returncode:
        raise RuntimeError(done.stderr[-4000:])
    return done.stdout


def inspect_scores(folder, url):
    settings = os.environ | {"LOCAL_API_KEY": "none", "XDG_DATA_HOME": str(folder / "data")}
    return json.loads(printed(sys.executable, "-c", INSPECT, url, cwd=folder, env=settings).splitlines()[-1])


def lmms_eval_scores(folder, url, python):
    return json.loads(printed(python, "-c", LMMS_EVAL, folder, url, cwd=folder.parent).splitlines()[-1])


def vlmevalkit_scores(folder, url, python, script):
    options = (
        "--data",
        "turnloom_own",
        "turnloom_standalone",
        "--model",
        "m",
        "--base-url",
        url,
        "--key",
        "none",
    )
    settings = os.environ | {"LMUData": str(folder.parent)}
    printed(python, folder / "run_turnloom.py", script, *options, cwd=folder.parent, env=settings)
    found = {}
    for history in ("own", "standalone"):
        result = json.loads(next(folder.parent.rglob(f"*turnloom_{history}_score.json")).read_bytes())
        found[history] = result["accuracy"], {row["id"]: row["score"] for row in result["turns"]}
    return found


def eval_scores(release, url, out, **options):
    turnloom.evaluate(release, model=f"openai:m@{url}", out=out, **options)
    return {(row.history, f"{row.item}-{row.turn}"): row.score for row in read_run(out).scores}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path)
    parser.add_argument("--lmms-eval", nargs=1, metavar="PYTHON")
    parser.add_argument("--vlmevalkit", nargs=2, metavar=("PYTHON", "RUN_PY"))
    parser.add_argument("--inspect", action="store_true")
    parser.add_argument("--split")
    given = parser.parse_args()
    harnesses = {
        "inspect": (inspect_scores, [] if given.inspect else None),
        "lmms-eval": (lmms_eval_scores, given.lmms_eval),
        "vlmevalkit": (vlmevalkit_scores, given.vlmevalkit),
    }
    with tempfile.TemporaryDirectory() as scratch, serving(MODEL) as server:
        url = f"{server.url}/v1"
        ours = eval_scores(given.release, url, Path(scratch, "run"), split=given.split)
        for name, (run, arguments) in harnesses.items():
            if arguments is not None:
                turnloom.export(
                    scratch, Path(scratch, name), format=name, release=str(given.release), split=given.split
                )
                for history, (accuracy, scores) in run(Path(scratch, name), url, *arguments).items():
                    same = [ours[history, turn] for turn in scores]
                    differing = sum(ours[history, turn] != score for turn, score in scores.items())
                    print(
                        f"{name}, {history}: {accuracy:.4f}, and eval {sum(same) / len(same):.4f}; "
                        f"{differing} of {len(same)} turns differ"
                    )


if __name__ == "__main__":
    main()
