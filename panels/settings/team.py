"""Who does what, and how it has gone."""

from collections.abc import Sequence
from functools import partial

from factory.record.reader import Reader
from factory.views.team import Member, figures, team
from panels.kit.rows import BLANK, Row, heading
from panels.settings.section import Item, Section

_HELP = "Enter opens the role. The time is the median from start to merge."


class Team(Section[list[Member]]):
    TITLE = "Team"

    def read(self, record: Reader) -> list[Member]:
        return team(record)

    def draw(self) -> Sequence[Row]:
        rows = [heading(self.TITLE, "over all runs")]
        for member in self.data:
            item = Item(_HELP, partial(self.panel.reveal, f"roles/{member.role}"))
            row = partial(Row, key=member.role, value=item, wrap=True, indent=2)
            rows += [BLANK, row([(member.role, "bold"), (f"  {member.description}", "muted")])]
            if member.working:
                rows.append(row([(f"  at work on {', '.join(member.working)}", "accent")]))
            rows += [row([(f"  {tally.model}  ", "other"), figures(tally)]) for tally in member.tallies]
            if not member.tallies:
                rows.append(row([("  no work yet", "muted")]))
        return rows
