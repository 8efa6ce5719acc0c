"""The three parts that a model plays: proposer, solver and judge."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from random import Random
from typing import Any

from turnloom.language.replies import without_reasoning
from turnloom.models.chat import Message, Request
from turnloom.records.base import digest
from turnloom.resources import builder_table
from turnloom.stages.evaluate.calls import Caller
from turnloom.stages.evaluate.grading.replies import is_number, json_object
from turnloom.stages.evaluate.selfplay.overlap import PromptIndex

_BATCH = 10
_EXAMPLES = 4
_BARREN_BATCHES = 3
_PROMPT_WORDS = range(3, 81)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")


@dataclass(frozen=True)
class JudgedPicture:
    picture: str
    """Its name in the call log's folder."""
    analysis: str
    score: float

    @property
    def judgement(self) -> str:
        return json.dumps({"analysis": self.analysis, "score": self.score}, ensure_ascii=False)


@dataclass(frozen=True)
class Solved:
    category: str
    prompt: str
    candidates: tuple[JudgedPicture, ...]
    """The best first."""
    dropped: Counter[str]


def wording() -> dict[str, Any]:
    return builder_table("selfplay.toml")


def propose(
    ask: Caller, category: str, count: int, seed: str, avoided: PromptIndex
) -> tuple[list[str], Counter[str]]:
    """Up to `count` prompts, and what was dropped. The examples are refreshed from the model's own."""
    settings, random = wording()["categories"][category], Random(digest(seed, category))
    prompts: list[str] = []
    seen, dropped = PromptIndex(settings["examples"]), Counter[str]()
    batch = barren = 0
    while len(prompts) < count and barren < _BARREN_BATCHES:
        batch, before = batch + 1, len(prompts)
        pool = [*settings["examples"], *prompts]
        examples = "\n".join(random.sample(pool, min(_EXAMPLES, len(pool))))
        text = wording()["propose"].format(
            count=_BATCH, about=settings["about"], examples=examples, batch=batch
        )
        reply = ask(Request((Message("user", text),), "text", 1024, 1.0, random.randrange(2**31)))
        for prompt in [] if reply.error or reply.is_refusal else _listed(reply.text):
            if len(prompts) == count:
                break
            if seen.overlaps(prompt):
                dropped["repeated_prompt"] += 1
            elif avoided.overlaps(prompt):
                dropped["overlaps_a_benchmark"] += 1
            else:
                prompts.append(prompt)
                seen.add(prompt)
        barren = 0 if len(prompts) > before else barren + 1
    return prompts, dropped


def solve(ask: Caller, judge: Caller, category: str, prompt: str, candidates: int) -> Solved:
    judged: dict[str, JudgedPicture] = {}
    dropped = Counter[str]()
    for seed in range(1, candidates + 1):
        drawn = ask(Request((Message("user", prompt),), "image", temperature=1.0, seed=seed))
        if drawn.picture is None or drawn.picture_name is None:
            dropped["failed_picture"] += 1
            continue
        if drawn.picture_name in judged:
            dropped["repeated_picture"] += 1
            continue
        question = Message("user", judge_prompt(category, prompt), (drawn.picture,))
        reply = judge(Request((question,)), _is_verdict)
        if reply.error:
            dropped["unparsed_judgement"] += 1
            continue
        verdict = json_object(reply.text)
        analysis = verdict["analysis"].strip().encode(errors="replace").decode()
        judged[drawn.picture_name] = JudgedPicture(drawn.picture_name, analysis, verdict["score"])
    return Solved(category, prompt, tuple(sorted(judged.values(), key=lambda one: -one.score)), dropped)


def judge_prompt(category: str, prompt: str) -> str:
    return wording()["judge"].format(prompt=prompt, check=wording()["categories"][category]["check"])


def _is_verdict(reply: str) -> bool:
    verdict = json_object(reply)
    analysis = verdict.get("analysis")
    return is_number(verdict.get("score"), 10) and isinstance(analysis, str) and bool(analysis.strip())


def _listed(reply: str) -> list[str]:
    """The prompts in a reply. Where some lines have bullets or numbers, the others are only talk."""
    lines = without_reasoning(reply).splitlines()
    texts = (_BULLET.sub("", line).strip(" \t*") for line in list(filter(_BULLET.match, lines)) or lines)
    unquoted = (text[1:-1] if re.fullmatch(r'"[^"]*"', text) else text for text in texts)
    return [text for text in unquoted if len(text.split()) in _PROMPT_WORDS and not text.endswith(":")]
