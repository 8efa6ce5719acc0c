"""The things and kinds of a scene that a turn may name."""

import re
from contextlib import suppress
from functools import cached_property
from itertools import combinations

from msgspec.structs import replace

from turnloom.programs.facts import NO_SCENE, Facts
from turnloom.programs.geometry import Corners
from turnloom.programs.interpreter import Trace, evaluate
from turnloom.programs.values import Expression, Thing, VoidError
from turnloom.records.scene import SceneObject
from turnloom.stages.building.draft import Phrase, Runner

# Colour comes last in a name, which leaves it free to be asked.
_NAMING_KINDS = ("size", "material", "color")
_NAMINGS = [kinds for size in (0, 1, 2, 3) for kinds in combinations(_NAMING_KINDS, size)]
_SPOKEN_ORDER = ("size", "color", "material")
# Rendered objects stand on a plain ground, and are easy to see at a smaller size.
_RENDERED_SHARE_FACTOR = 0.3
_OPEN_SOURCE_SHARE_FACTOR = 2
_CLUTTER_SHARE_FACTOR = 2.5
_CLUTTER_GROUPS = ("piece of tableware", "household item", "accessory", "piece of furniture", "vehicle")
_MOST_HIDDEN = 0.3
# Beside more, there is nearly always another who is half hidden.
_MOST_PEOPLE = 3
# Tasks try every pair and triple of things.
_MOST_THINGS = 100
_SCREENS = ("tv", "television", "monitor", "screen", "painting", "picture", "poster")
_CARRIED = ("piece of clothing", "piece of sports gear", "accessory")


class Referents:
    def __init__(self, facts: Facts, min_share: float) -> None:
        self.left_out: list[str] = []
        """Why each other object cannot be named."""
        if facts.scene.excess():
            facts = Facts(replace(NO_SCENE, key=facts.scene.key), facts.rules)
            self.left_out.append("scene_too_large")
        self.facts = facts
        self.runner = Runner(facts)
        self._min_share = min_share * (_RENDERED_SHARE_FACTOR if facts.scene.rendered else 1)
        self.things: dict[Thing, Phrase] = {}
        for thing in facts.scene.objects:
            try:
                program, named = self._naming(thing)
            except VoidError as error:
                self.left_out.append(error.reason)
            else:
                self.things[named] = Phrase(program, f"the {named.name}", f"the {named.name}")
        if len(self.things) > _MOST_THINGS:
            self.left_out += ["too_many"] * len(self.things)
            self.things = {}

    @cached_property
    def outlined(self) -> list[Phrase]:
        """The things whose boxes say where they are."""
        sprawling = self.facts.lexicon.sprawling
        return [named for thing, named in self.things.items() if self.label(thing) not in sprawling]

    @cached_property
    def countable(self) -> list[str]:
        """The labels that are present and whose number is beyond doubt."""
        labels = []
        for label in () if self.has_mirror else sorted(self.facts.by_label):
            try:
                self.facts.countable(label)
            except VoidError:
                continue
            found = self.facts.by_label[label]
            is_crowd = label == "person" and len(found) > _MOST_PEOPLE
            if not is_crowd and not any(
                self.is_clutter(each) or self._is_on_a_screen(each) for each in found
            ):
                labels.append(label)
        return labels

    def doubt_about(self, trace: Trace) -> str | None:
        """Why a turn is unsafe though its things can be named."""
        facts = self.facts
        if facts.scene.rendered or not trace.mentions:
            return None
        sized = [facts.objects[key] for kind, key in trace.tests if kind == "size"]
        # What the frame cuts off may be the larger thing, though it covers less.
        if any(map(facts.edges_touched, sorted(sized, key=facts.share)[:-1])):
            return "partly_hidden"
        drawn = trace.picture is not None and trace.picture.spec is not None
        gone = [facts.objects[key] for kind, key in trace.tests if kind == "seen"]
        # A sign's post may still be there when the sign is not.
        if any(thing.label in facts.lexicon.mounted or self._may_be_boxed_in_part(thing) for thing in gone):
            return "no_clear_outline"
        is_partial = drawn and any(self._may_be_boxed_in_part(facts.objects[key]) for key in trace.mentions)
        return "no_clear_outline" if is_partial else None

    def _may_be_boxed_in_part(self, thing: SceneObject) -> bool:
        """A scene graph's box of a bicycle is often only its frame."""
        words, is_loose = self.facts.lexicon, thing.label not in self.facts.exhaustive
        return thing.label in words.boxed_in_part or (is_loose and thing.label in words.spindly)

    @cached_property
    def has_mirror(self) -> bool:
        """A reflection may or may not count."""
        scene = self.facts.scene
        said = " ".join((*self.facts.by_label, *scene.captions, *(each.text for each in scene.questions)))
        return not scene.rendered and re.search(r"\b(mirror|reflect)", said.lower()) is not None

    @cached_property
    def present(self) -> list[str]:
        """The labels of which one is plain to see, whatever their number."""
        facts, labels = self.facts, set(self.countable)
        for thing in (each for each in facts.scene.objects if each.label in facts.exhaustive):
            with suppress(VoidError):
                self._require_plain_sight(thing)
                if facts.lexicon.confusable(thing.label).isdisjoint(facts.by_label):
                    labels.add(thing.label)
        return sorted(labels)

    @cached_property
    def absent(self) -> list[str]:
        labels = (label for label in self.facts.scene.exhaustive if label not in self.facts.lexicon.rare)
        return [label for label in labels if self.facts.is_absent(label)]

    def absent_peers(self, label: str) -> list[str]:
        """Kinds that are not in the picture, from the same group as `label`."""
        groups = self.facts.lexicon.group_of
        group = "animal" if label == "person" else groups.get(label)
        return [other for other in self.absent if groups.get(other) == group]

    @cached_property
    def attribute_values(self) -> frozenset[str]:
        return frozenset(a.value for thing in self.facts.scene.objects for a in thing.attributes)

    def label(self, thing: Thing) -> str:
        return self.facts.objects[thing.key].label

    def _naming(self, thing: SceneObject) -> tuple[Expression, Thing]:
        self._require_plain_sight(thing)
        reason = "not_unique"
        for program in self._ways_to_name(thing):
            try:
                named = evaluate(program, self.facts)
            except VoidError as error:
                reason = error.reason
                continue
            if named.key == thing.key:
                return program, named
        raise VoidError(reason)

    def _ways_to_name(self, thing: SceneObject) -> list[Expression]:
        peers = len(self.facts.by_label[thing.label])
        if peers == 1:
            return [("the", thing.label)]
        ways: list[Expression] = []
        if self.facts.scene.rendered:
            for kinds in _NAMINGS:
                if all(len(thing.values(kind)) == 1 for kind in kinds):
                    spoken = [kind for kind in _SPOKEN_ORDER if kind in kinds]
                    ways.append(("the", thing.label, *(w for k in spoken for w in (k, *thing.values(k)))))
        if not any(map(self.is_clutter, self.facts.by_label[thing.label])):
            ways += [("nth", thing.label, index) for index in range(min(peers, 3))]
        # A "sink" that dwarfs the other sinks is more likely a bathtub.
        if self.facts.lexicon.group_of.get(thing.label) in ("person", "animal", "vehicle"):
            ways.append(("prominent", thing.label))
        return ways

    def _require_plain_sight(self, thing: SceneObject) -> None:
        facts, words = self.facts, self.facts.lexicon
        if thing.crowd:
            raise VoidError("in_doubt" if thing.key in facts.found else "crowd")
        if thing.label not in facts.exhaustive and thing.label not in words.group_of:
            raise VoidError("label_not_in_lexicon")
        described, _ = facts.described.get(thing.label, (None, 0))
        if thing.label not in facts.exhaustive and described and described.several:
            raise VoidError("not_exhaustive")
        if facts.share(thing) < self._min_share or facts.is_sliver(thing) or self.is_clutter(thing):
            raise VoidError("too_small")
        if thing.label in words.comes_in_heaps and not facts.scene.rendered:
            raise VoidError("hard_to_count")
        if not facts.scene.rendered and self._is_hard_to_make_out(thing):
            raise VoidError("partly_hidden")
        if facts.scene.rendered:
            box = Corners.of(thing.box)
            nearer = [
                o for o in map(Corners.of, (o.box for o in facts.scene.objects)) if o.bottom > box.bottom
            ]
            if sum(box.share_inside(other) for other in nearer) > _MOST_HIDDEN:
                raise VoidError("partly_hidden")

    def is_clutter(self, thing: SceneObject) -> bool:
        """Small cups, vases, bags and cars sit in the background, dim and often mislabelled."""
        if self.facts.scene.rendered or self.facts.lexicon.group_of.get(thing.label) not in _CLUTTER_GROUPS:
            return False
        return self.facts.share(thing) < _CLUTTER_SHARE_FACTOR * self._min_share

    def _is_hard_to_make_out(self, thing: SceneObject) -> bool:
        facts, group = self.facts, self.facts.lexicon.group_of.get(thing.label)
        # Of a small person who is wider than tall, only a head or a hand shows, and the rest is elsewhere.
        is_a_scrap = thing.box[2] > thing.box[3] and facts.share(thing) < facts.margins.smallest_cut_off
        if self._is_on_a_screen(thing) or (facts.lexicon.is_person(thing.label) and is_a_scrap):
            return True
        if thing.area and thing.area < self._min_share / 2 * facts.size[0] * facts.size[1]:
            return True
        if thing.label not in facts.exhaustive and self._is_small_or_covered(thing, group):
            return True
        # Of an oven or a couch that runs out of the frame on two sides, a picture shows only some surface.
        if group in ("appliance", "piece of furniture") and thing.label not in self.facts.lexicon.sprawling:
            return facts.edges_touched(thing) >= 2
        # Of a bag that someone wears, often only the straps show.
        if thing.label in self.facts.lexicon.one_each and group == "accessory":
            box, people = Corners.of(thing.box), facts.by_label.get("person", ())
            return any(box.share_inside(Corners.of(person.box)) > _MOST_HIDDEN for person in people)
        return False

    def _is_on_a_screen(self, thing: SceneObject) -> bool:
        """What a television or a painting shows is there for some people, and not for others."""
        screens = (
            each for label in _SCREENS for each in self.facts.by_label.get(label, ()) if each is not thing
        )
        return any(Corners.of(thing.box).share_inside(Corners.of(each.box)) > 0.97 for each in screens)

    def _is_small_or_covered(self, thing: SceneObject, group: str | None) -> bool:
        """Scene graphs also label parts of things (a toilet's "bowl") and what barely shows behind them."""
        words, box = self.facts.lexicon, Corners.of(thing.box)
        if self.facts.share(thing) < _OPEN_SOURCE_SHARE_FACTOR * self._min_share:
            return True
        if group in _CARRIED or words.is_person(thing.label) or thing.label in words.sprawling:
            return False
        others = (o for o in self.facts.scene.objects if o is not thing and o.label not in words.sprawling)
        solid = (o for o in others if o.label in words.group_of or words.is_person(o.label))
        return sum(box.share_inside(Corners.of(other.box)) for other in solid) > 2 * _MOST_HIDDEN
