"""Puts one question to the decision model. Whatever goes wrong, the result is only that there is no answer."""

import asyncio
import hashlib
import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from factory.errors import FactoryError
from factory.integrations import decision_model
from factory.integrations.decision_model import NoAnswer
from factory.model.question import DECISION_MODEL, LIMIT_SECONDS, Asked, Question
from factory.model.usage import Usage
from factory.policy import questions
from factory.proxy.pricing import add_price
from factory.redaction.project import project_redactor
from factory.settings.config import DecisionModel, load_config

if TYPE_CHECKING:
    from factory.engine.core import Engine

_UNPROVEN_SECONDS = 300.0  # X1 is too heavy to run again for each question


def configured() -> DecisionModel | None:
    with suppress(FactoryError):  # whoever needs the broken file reports it
        return load_config().decision_model
    return None


def name_of(run: str, task: str, *about: object) -> str:
    """The same for the same question, so that none is paid for twice, even after a restart."""
    return f"{run}/{task}/{hashlib.sha256(ascii(about).encode()).hexdigest()[:16]}"


class Consultant:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._unproven: dict[str, tuple[float, str]] = {}  # by address: until when, and why

    def recall(self, name: str) -> Asked | None:
        return self._engine.record.fact(questions.ASKED, name, Asked)

    def keep(self, name: str, asked: Asked, effect: str = "") -> Asked:
        self._engine.apply(questions.recorded, name, asked := replace(asked, effect=effect))
        return asked

    async def ask(
        self, block: DecisionModel, question: Question, run: str = "", task: str = "", limit: float = LIMIT_SECONDS
    ) -> Asked:
        """The caller decides what follows, and then has it kept."""
        engine, answer, trouble, seconds = self._engine, None, "", 0.0
        cost: float | None = 0.0
        try:
            await self._require_proof(block.url, run)
            grant = decision_model.grant_for(block, f"question-{os.urandom(8).hex()}")
            # The scanners and the price list load here, so that their time is not taken for the model's.
            redact = project_redactor(engine.project).text
            request = await asyncio.to_thread(decision_model.write_request, block.model, question, redact)
            await add_price(Usage(provider=grant.provider, model=block.model), grant)
            with engine.models.lend(grant, DECISION_MODEL, run, task) as loan:
                began = time.monotonic()
                try:
                    async with asyncio.timeout(limit):
                        reply = await decision_model.post(engine.models.proxy.url, loan.token, request)
                except NoAnswer as error:
                    raise NoAnswer(loan.trouble or error) from None
                finally:
                    seconds, cost = time.monotonic() - began, loan.cost
            answer = decision_model.read_answer(reply, question)
        except TimeoutError:
            trouble = f"took more than {limit:g} seconds"
        except NoAnswer as error:
            trouble = str(error)
        except FactoryError as error:
            trouble = f"was not asked: {error}"
        return Asked(
            at=time.time(),
            run=run,
            task=task,
            topic=question.topic,
            question=question.text,
            options=tuple(question.options),
            model=block.model,
            answer=answer,
            trouble=engine.redactor.text(trouble),
            seconds=round(seconds, 3),
            cost=cost,
        )

    async def _require_proof(self, url: str, run: str) -> None:
        until, why = self._unproven.get(url, (0.0, ""))
        if time.monotonic() < until:
            raise FactoryError(why)
        try:
            await self._engine.models.require_proof(url, run)
        except FactoryError as error:
            self._unproven[url] = time.monotonic() + _UNPROVEN_SECONDS, str(error)
            raise
