"""The head of Home: the project, its run, how far that is, and what it has cost."""

from factory.views.costs import money
from panels.kit.footer import need_you
from panels.kit.rows import BLANK, Row, Span, meter, width_of
from panels.kit.theme import mark, tone_of
from panels.overview.standing import Place, Standing

_WIDEST_METER, _NARROWEST_METER = 40, 4


def stop_rows(standing: Standing) -> list[Row]:
    """A STOP outlasts every run, so it shows whether or not one is going."""
    rows = []
    for number, reason in enumerate(standing.stops):
        lift = "lift_project" if standing.stopped_here and number == 0 else "lift_all"
        said: list[Span] = [mark("paused"), (f" Nothing new starts, because {reason}  ", "warn")]
        rows.append(Row([*said, (" lift it ", "accent on-surface", lift)], wrap=True, indent=2))
    return [*rows, BLANK] if rows else []


def header_rows(project: str, standing: Standing, width: int) -> list[Row]:
    if not standing.runs:
        return [Row([(project, "bold")], [("no run yet", "muted")])]
    run = standing.runs[0]
    found, state = run.outcome, run.outcome.state or ""
    name: list[Span] = [(project, "bold"), (f"  {found.branch}", "muted")]
    status: list[Span] = [f"{run.run} ", mark(state), (f" {state}", f"bold {tone_of(state)}")]

    done, total = len(run.placed[Place.DONE]), len(found.tasks)
    tally = f" {done}/{total}" if total else ""
    over = found.budget is not None and (found.cost or 0) > found.budget
    cost: list[Span] = [(money(found.cost, found.unpriced), "warn" if over else "")]
    budget = f" of {money(found.budget).removesuffix('.00')}" if found.budget else ""
    full: list[Span] = [*cost, (budget + (", over" if over else ""), "warn" if over else "muted")]
    needs: list[Span] = []
    if standing.decisions:
        needs = ["   ", (need_you(len(standing.decisions)), "bold warn", "show_inbox")]
    room = width - len(tally) - 2
    right = next((spans for spans in ([*full, *needs], full) if width_of(spans) + _NARROWEST_METER <= room), cost)
    bar = meter(done, total, max(_NARROWEST_METER, min(_WIDEST_METER, room - width_of(right))))
    return [Row(name, status), Row([*bar, tally], right)]
