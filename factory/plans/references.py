"""Giving tasks their ids, and finding the tasks that an `after` names."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count

from factory.plans import fields
from factory.plans.draft import Draft, Need, task_id
from factory.plans.validation import MAX_DEPENDENCIES, LineFault, quoted

_SEPARATOR = re.compile(r"[,;&+]|\sand\s|\sthen\s", re.IGNORECASE)
_SHORT = re.compile(r"(?:(?:task|step|item)s?\s?)?#?(t-?)?(\d{1,6}(?:[.-]\d{1,4})*[a-z]?)")
_RANGE = re.compile(r"(?:(?:task|step)s? )?(t?)(\d{1,5}) ?(?:-|–|\.\.|to|through) ?\1(\d{1,5})")


def _key(text: str) -> str:
    return " ".join(re.sub("[`*]", "", text).split()).strip("\"'“”‘’.[] ").casefold()


def give_ids(drafts: Sequence[Draft]) -> None:
    """Ticked tasks are numbered too, so that ticking one changes no other's id."""
    named = {word for draft in drafts for need in draft.needs for word in re.findall(r"[\w-]+", need.value.lower())}
    labels = [(draft, found) for draft in drafts if not draft.id and (found := fields.LABEL.match(draft.title))]
    uses = Counter(found[1].lower() for _, found in labels)
    series = Counter(label.rstrip("0123456789") for label in uses if label[-1].isdigit())
    for draft, found in labels:
        # "API-2: Add paging" has an id, where "S3: Upload files" and "fix: typo" have none.
        label = found[1].lower()
        if uses[label] == 1 and (label in named or (label[-1].isdigit() and series[label.rstrip("0123456789")] > 1)):
            draft.id, draft.title = found[1], draft.title[found.end() :]
    taken = {draft.id.lower() for draft in drafts}
    free = (f"T{number}" for number in count(1) if f"t{number}" not in taken)
    for draft in drafts:
        draft.id = draft.id or next(free)


class References:
    def __init__(self, drafts: Sequence[Draft]) -> None:
        self._drafts = drafts
        self._index = {draft.line: index for index, draft in enumerate(drafts)}
        self._ids: dict[str, list[Draft]] = defaultdict(list)
        self._titles: dict[str, list[Draft]] = defaultdict(list)
        self._numbers: dict[str, list[Draft]] = defaultdict(list)
        self._phases: dict[str, list[Draft]] = defaultdict(list)
        self._total = 0
        for draft in drafts:
            if not (draft.done and self._ids[draft.id.lower()]):
                self._ids[draft.id.lower()] = [draft]  # a duplicate id is reported later, as such
            self._titles[_key(draft.title)].append(draft)
            self._numbers[draft.number].append(draft)
            phase = _key(draft.phase[:200])
            parts = re.fullmatch(r"(\w+ ?\d+|\w+ \w+) ?[:.)–—-] ?(.+)", phase)
            for name in {phase, *(parts.groups() if parts else ())}:
                self._phases[name].append(draft)

    def resolve(self, draft: Draft) -> tuple[str, ...]:
        """The ids that it waits for. Ticked tasks are satisfied; words that name no task go back into its text."""
        ids: list[str] = []
        for need in draft.needs:
            found, unknown = self._find_all(need, draft)
            if unknown and need.fallback and not any(re.fullmatch(r"t-?\d+|task \d+", _key(one)) for one in unknown):
                if need.in_title:
                    draft.title += need.fallback
                else:
                    draft.description = f"{draft.description}\n{need.fallback}".lstrip("\n")
            elif unknown:
                cause = f"{draft.id} has the unknown dependency {quoted(unknown[0].strip())}"
                raise LineFault(need.line, f"{cause}: no task has that id, number or title.")
            ids += [other.id for other in found if not other.done]
        return tuple(dict.fromkeys(ids))

    def _find_all(self, need: Need, draft: Draft) -> tuple[list[Draft], list[str]]:
        # A title may itself hold "and" or a comma.
        if whole := self._find(need.value, need, draft):
            return whole, []
        found, unknown = [], []
        for part in filter(_key, _SEPARATOR.split(need.value)):
            if one := self._find(part, need, draft):
                found += one
            elif all(each := [self._find(word, need, draft) for word in part.split()]):
                found += [other for one in each for other in one]
            elif (remarked := re.match(r"\s*(\S+?)(?::| [-–—(])", part)) and (
                one := self._find(remarked[1], need, draft)
            ):
                found += one  # "T1 (for the parser)"
                draft.description = f"{draft.description}\nAfter {part.strip()}".lstrip("\n")
            else:
                unknown.append(part)
        return found, unknown

    def _find(self, text: str, need: Need, draft: Draft) -> list[Draft]:
        key = _key(text)
        if not key:
            return []
        found = self._ids.get(key) or self._titles.get(key) or self._by_number(key) or []
        if len(found) > 1:
            lines = " and ".join(str(other.line) for other in found[:2])
            cause = f"{quoted(text.strip())} could mean the tasks at lines {lines}."
            raise LineFault(need.line, f'{cause} Give the one you mean an id, as in "T1: Title", and name that.')
        found = found or self._phases.get(key) or self._range(key) or self._previous(key, draft)
        self._total += len(found)
        if self._total > MAX_DEPENDENCIES:
            raise LineFault(need.line, f"The plan is over the limit of {MAX_DEPENDENCIES:,} dependencies.")
        return found

    def _by_number(self, key: str) -> list[Draft] | None:
        if not (short := _SHORT.fullmatch(key)):
            return None
        listed = None if short[1] else self._numbers.get(short[2])
        return listed or self._ids.get(task_id(short[2]).lower())

    def _range(self, key: str) -> list[Draft]:
        if not (span := _RANGE.fullmatch(key)):
            return []
        found: list[Draft] = []
        for number in range(int(span[2]), int(span[3]) + 1):
            if len(one := self._by_number(f"{span[1]}{number}") or []) != 1:
                return []
            found += one
        return found

    def _previous(self, key: str, draft: Draft) -> list[Draft]:
        index = self._index[draft.line]
        return [self._drafts[index - 1]] if index and re.fullmatch("(?:the )?previous(?: task| step)?", key) else []
