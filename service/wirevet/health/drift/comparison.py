"""Comparing two profiles. A change must be large, and more than chance would give.

Objects are compared only with others of their kind, so the mix of kinds may vary freely.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from wirevet.health.drift import statistics
from wirevet.health.drift.kinds import common_tags, pooled, regrouped
from wirevet.health.drift.statistics import LOST, STEADY, Distribution, Share
from wirevet.model.drift import Change, ChangeKind, in_order
from wirevet.model.profile import ANY, MAX_LABELS, OTHER, VALUE, Field, Group, Kind
from wirevet.text.numbers import shortest
from wirevet.text.pointers import pointer
from wirevet.text.quoting import quote
from wirevet.text.suggestions import nearest

_THINNED = 0.8
_COMMON = 0.25
_RARE = 0.02
_SHIFTED = 0.3
_MAP_KEYS = 20
_NOTHING = Field()

Steps = tuple[str, ...]


class Site(NamedTuple):
    """A place in one kind of message."""

    steps: Steps = ()
    kinds: tuple[Kind, ...] = ()
    """Of the objects on the way there, the message first."""

    def below(self, name: str, kind: Kind = ()) -> "Site":
        return Site((*self.steps, name), (*self.kinds, kind))

    @property
    def path(self) -> str:
        is_value = self.steps and self.steps[-1].startswith(VALUE)
        return self.steps[-1][1:] if is_value else pointer(self.steps)

    @property
    def where(self) -> str:
        return " and ".join(
            f"{'.'.join((*self.steps[:depth], tag))} is {quote(value)}"
            for depth, kind in enumerate(self.kinds)
            for tag, value in kind
            if tag
        )


class Comparison(NamedTuple):
    changes: list[Change]
    unconfirmed: list[Change]
    """Losses and additions that look complete, in too few messages to rule out chance."""
    sites: dict[str, list[Site]]
    """Where each change shows, by its key."""
    steady: dict[tuple[ChangeKind, Site], tuple[Share, Share]]
    """For each steady field or type, and the change that would lose it: its shares then and now."""


class _Candidate(NamedTuple):
    chance: float
    site: Site
    change: Change


def compare(old: Field, new: Field, error_rate: float) -> Comparison:
    """`error_rate` bounds the chance of any change between two samples of the same traffic."""
    search = _Search()
    search.types(old, new, Site())
    search.objects(old, new, Site())
    limit = statistics.threshold(search.least_chances, error_rate)
    changes, sites = _combined([each for each in search.candidates if each.chance <= limit])
    unconfirmed, _ = _combined(
        [
            each
            for each in search.candidates
            if each.change.key not in sites and {each.change.before, each.change.after} == {0, 1}
        ]
    )
    return Comparison(changes, unconfirmed, sites, search.steady)


def _combined(candidates: list[_Candidate]) -> tuple[list[Change], dict[str, list[Site]]]:
    """One change for all the kinds of message that show it, in the figures of the surest."""
    alike: dict[str, list[_Candidate]] = {}
    for each in sorted(candidates, key=lambda each: (not each.change.loss, each.chance)):
        alike.setdefault(each.change.key, []).append(each)
    changes = []
    for surest, *others in alike.values():
        where = f", where {surest.site.where}" if surest.site.where else ""
        where += f" (and in {len(others)} more of the kinds)" if others else ""
        changes.append(replace(surest.change, message=surest.change.message + where))
    return in_order(changes), {key: [e.site for e in each] for key, each in alike.items()}


class _Search:
    """Walks two profiles side by side, and notes every test and every large difference."""

    def __init__(self) -> None:
        self.candidates: list[_Candidate] = []
        self.least_chances: list[float] = []
        self.steady: dict[tuple[ChangeKind, Site], tuple[Share, Share]] = {}

    def objects(self, old: Field, new: Field, site: Site) -> None:
        tags = common_tags(old, new)
        for tag in sorted(tags):
            self._labels(pooled(old, tag), pooled(new, tag), site.below(tag), is_tag=True)
        olds, news = regrouped(old, tags), regrouped(new, tags)
        for kind in (each for each in olds if each in news):
            self._group(olds[kind], news[kind], site, kind)

    def _group(self, old: Group, new: Group, site: Site, kind: Kind) -> None:
        for name in old.fields | new.fields:
            before, after = old.fields.get(name, _NOTHING), new.fields.get(name, _NOTHING)
            below = site.below(name, kind)
            if name != ANY and not name.startswith(VALUE):
                self._presence(old, new, below)
            if before.types and after.types:
                if not name.startswith(VALUE):
                    self.types(before, after, below, _is_replaced(old, new, name))
                if before.labels and after.labels:
                    self._labels(before, after, below)
                if before.histogram and after.histogram:
                    self._numbers(before, after, below)
                if before.groups and after.groups:
                    self.objects(before, after, below)

    def _presence(self, old: Group, new: Group, site: Site) -> None:
        name = site.steps[-1]
        before, after = _share(old, name), _share(new, name)
        if not (before.of and after.of):
            return
        at_most = Share(min(after.hits + new.slack, after.of), after.of)
        if before.value >= STEADY:
            self.steady["field_removed", site] = before, at_most
        if not self._differ(before, after):
            return
        figures = f"in {after}, was in {before}"
        was_at_most = Share(min(before.hits + old.slack, before.of), before.of)
        if before.value >= STEADY and at_most.value <= _THINNED:
            is_loss = at_most.value <= LOST and not _is_replaced(old, new, name)
            heir = nearest(name, [each for each in new.fields if _share(old, each).value <= _RARE])
            figures += f", and {quote(heir)} has come" if heir else ""
            self._note("field_removed", site, before, at_most, figures, loss=is_loss)
        elif before.value >= _COMMON and not at_most.hits and not _is_map(old):
            self._note("field_removed", site, before, after, figures)
        elif (was_at_most.value <= _RARE and after.value >= LOST) or (
            not was_at_most.hits and after.value > _RARE and not (_is_map(old) or _is_map(new))
        ):
            self._note("field_added", site, was_at_most, after, figures)

    def types(self, old: Field, new: Field, site: Site, is_replaced: bool = False) -> None:
        if not (old.types and new.types):
            return
        usual = max(old.types, key=old.types.__getitem__)
        was = Share(old.types[usual], old.count)
        is_steady = usual != "null" and was.value >= STEADY
        if is_steady:
            self.steady["type_changed", site] = was, Share(new.types.get(usual, 0), new.count)
        for name, count in new.types.items():
            before, after = Share(old.types.get(name, 0), old.count), Share(count, new.count)
            if not self._differ(before, after):
                continue
            took_over = before.value <= 1 - STEADY and after.value >= LOST
            if took_over or (not before.hits and after.value > _RARE):
                # An occasional null is common in an optional field. Another type is not.
                is_loss = (took_over and not is_replaced) if name == "null" else after.value >= 0.1
                message = f"{name} in {after}, was {usual} in {was}"
                extra = {"detail": name, "loss": is_steady and is_loss}
                self._note("type_changed", site, before, after, message, **extra)

    def _labels(self, old: Field, new: Field, site: Site, *, is_tag: bool = False) -> None:
        known, total = sum(old.labels.values()), sum(new.labels.values())
        # Among many values, a new one is no news, and may only have been forgotten.
        is_open = len(old.labels) >= (MAX_LABELS if is_tag else MAX_LABELS // 4)
        if not known or is_open or old.labels.get(OTHER, 0) > (1 - STEADY) * known:
            return
        for label, count in new.labels.items():
            before, after = Share(old.labels.get(label, 0), known), Share(count, total)
            if label != OTHER and self._differ(before, after) and not before.hits:
                message = f"{quote(label)} in {after}, was in none of {known:,}"
                self._note("value_added", site, before, after, message, detail=label)

    def _numbers(self, old: Field, new: Field, site: Site) -> None:
        assert old.histogram and new.histogram
        digits = min(old.histogram.digits, new.histogram.digits)
        before, after = (Distribution(h.rounded(digits)) for h in (old.histogram, new.histogram))
        if len({*before.values, *after.values}) == 1:
            return
        self.least_chances.append(statistics.chance_of_distance(1, before.count, after.count))
        distance, middle = max(before.share_moved_up(after), after.share_moved_up(before))
        if distance < _SHIFTED:
            return
        quantile = 0.5 if distance > 0.5 else round(middle, 2)
        was, now = before.quantile(quantile), after.quantile(quantile)
        # A counter or a clock moves one way. One that restarts shifts only by leaving its range.
        returns, advances = sorted((old.histogram.rises, old.histogram.falls))
        is_beyond = returns > 1 and abs(now) > 10 * max(-before.values[0], before.values[-1])
        if advances > 4 * returns and not is_beyond:
            return
        what = "median" if quantile == 0.5 else f"percentile {quantile * 100:.0f}"
        change = Change(
            kind="shift",
            path=site.path,
            message=f"{what} about {_number(now)} in {after.count:,}, "
            f"was {_number(was)} in {before.count:,}",
            before=was,
            after=now,
            samples=after.count,
        )
        chance = statistics.chance_of_distance(distance, before.count, after.count)
        self.candidates.append(_Candidate(chance, site, change))

    def _differ(self, before: Share, after: Share) -> bool:
        """Also counts the test, for each direction, unless its outcome is certain."""
        if 0 < before.hits + after.hits < before.of + after.of:
            self.least_chances += [statistics.least_chance(before, after)] * 2
        return before.value != after.value

    def _note(
        self,
        kind: ChangeKind,
        site: Site,
        before: Share,
        after: Share,
        message: str,
        **extra: Any,
    ) -> None:
        is_fall = kind == "field_removed"
        chance = statistics.chance_of_rise(*((after, before) if is_fall else (before, after)))
        change = Change(
            kind=kind,
            path=site.path,
            message=message,
            before=round(before.value, 4),
            after=round(after.value, 4),
            samples=after.of - after.hits if is_fall else after.hits,
            **extra,
        )
        self.candidates.append(_Candidate(chance, site, change))


def _share(group: Group, name: str) -> Share:
    field = group.fields.get(name, _NOTHING)
    watched = max(group.count - field.unwatched, 0)
    return Share(min(field.count, watched), watched)


def _filled(group: Group, name: str) -> Share:
    share, nulls = _share(group, name), group.fields.get(name, _NOTHING).types.get("null", 0)
    return Share(share.hits - nulls, share.of)


def _is_replaced(old: Group, new: Group, name: str) -> bool:
    """Whether a known field has taken this one's place: another kind of message, without a tag."""
    gap, was = 1 - _filled(new, name).value, _filled(old, name)
    return gap >= LOST and any(
        (field.declared or other in old.fields)
        and _filled(old, other).of == was.of
        and _filled(old, other).hits <= was.of - was.hits
        and _filled(new, other).value >= 0.9 * gap
        for other, field in new.fields.items()
        if other != ANY and not other.startswith(VALUE)
    )


def _is_map(group: Group) -> bool:
    """Whether the keys are data, though they look like names: many, and few of them at a time."""
    if len(group.fields) < _MAP_KEYS:
        return False
    arrivals = sum(each.count for each in group.fields.values())
    return arrivals < 0.2 * len(group.fields) * group.count


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else shortest(value)
