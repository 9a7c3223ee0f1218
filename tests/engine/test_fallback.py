"""Fallback models and the decision model's part in them, without a pi."""

import pytest

from factory.engine import fallback, folders
from factory.engine.core import Engine
from factory.engine.services import decision_model
from factory.model.message import Delivery
from factory.model.plan import Plan, PlannedTask
from factory.model.question import Cheaper
from factory.model.run import Run
from factory.model.settings import Settings
from factory.policy import answers, chores, person, planning, work
from factory.settings.config import change_config
from factory.settings.project import change_settings

KEY = "R1/T1"


@pytest.fixture
async def engine(project):
    block = {"api": "openai-completions", "base_url": "http://127.0.0.1:9/v1"}  # never called
    change_config({"providers.usual": block, "providers.cheap": block})
    role = {"provider": "usual", "model": "first", "fallback_models": ["second", "third"]}
    change_settings(project, {f"roles.developer.{name}": value for name, value in role.items()})
    engine = Engine(project)
    plan = Plan(goal="A goal", tasks=(PlannedTask(id="T1", title="First"),))
    engine.apply(planning.start_run, Run(goal="A goal", branch="main", settings=Settings()), plan)
    yield engine
    engine.record.database.close()


def read_all(engine):
    messages = engine.state.messages_to(KEY, Delivery.QUEUED)
    for message in messages:
        engine.apply(work.delivered, message.id)
    return "\n".join(message.text for message in messages)


async def test_every_fallback_model_is_told_all_that_the_person_said(engine):
    engine.apply(work.prepared, KEY, folders.role_of(engine, engine.state.task(KEY)), "base", "base", "tree", "")
    read_all(engine)
    engine.apply(answers.asked, KEY, "q1", "Which database?", ())
    engine.apply(answers.answered_in_pane, KEY, "q1", "SQLite")
    engine.apply(person.say, KEY, "Use pennies")  # still unread when the first provider fails
    for model in ("second", "third"):
        fallback.provider_failed(engine, engine.state.task(KEY), "down")
        told = read_all(engine)
        assert engine.state.task(KEY).role.model == model
        assert [told.count(words) for words in ("Your task is T1", "SQLite", "Use pennies")] == [1, 1, 1]


async def test_a_cheaper_model_elsewhere_leaves_the_fallbacks_with_the_roles_own_provider(engine, monkeypatch):
    cheaper = Cheaper(role="developer", provider="cheap", model="small", instead_of="usual/first", prices=None)
    monkeypatch.setattr(engine.models.adviser, "cheaper_for", lambda task: cheaper)
    engine.apply(work.prepared, KEY, folders.role_of(engine, engine.state.task(KEY)), "base", "base", "tree", "")
    read_all(engine)
    fallback.provider_failed(engine, engine.state.task(KEY), "down")
    role = engine.state.task(KEY).role
    assert (role.provider, role.model) == ("usual", "second")


async def test_the_decision_model_is_not_asked_about_a_ready_made_task(engine, monkeypatch):
    started = []
    monkeypatch.setattr(engine.models.adviser, "start", lambda name, ask: started.append(name))
    engine.apply(chores.record_choice, "R1", "A choice", "a.md", "Its text")
    await decision_model._look_at_plan(engine, None, "R1")
    assert started == []
