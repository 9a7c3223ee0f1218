"""Who may use which model through the proxy, and what each has spent."""

import asyncio
import hmac
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from factory.engine.advice import Adviser
from factory.errors import BadInput, FactoryError
from factory.model.agent import ModelRoute
from factory.model.settings import Role
from factory.model.usage import Usage
from factory.policy import spending
from factory.proxy.grant import Exchange, Grant
from factory.proxy.routes import is_loopback
from factory.proxy.server import Proxy
from factory.redaction.project import project_redactor
from factory.redaction.redactor import load_key
from factory.settings.config import choose_model
from factory.settings.keys import found_keys
from factory.x1 import gate

if TYPE_CHECKING:
    from factory.engine.core import Engine

_ADOPTION_SECONDS = 10
_PATIENCE_SECONDS = 120.0  # longer than the minute by which rate limits are counted
_TOO_LONG = re.compile(r"(?i)context.(size|length|window)|prompt (is )?too long|input token count")


@dataclass
class Account:
    """One agent's use of one model. Its token works only while the account is open."""

    name: str
    run: str
    task: str
    role_name: str
    role: Role
    route: ModelRoute
    allowance: int | None  # how many more requests it may make
    trouble: str = ""  # what went wrong at the provider in its last request
    patience: float = _PATIENCE_SECONDS  # with a busy provider, for each request


@dataclass
class Loan:
    """A token for one request on a grant that belongs to no role's agent."""

    token: str
    grant: Grant
    payer: str  # stands for the role in the costs
    run: str
    task: str
    cost: float | None = None
    trouble: str = ""


class Models:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._key = load_key()
        self._accounts: dict[str, Account] = {}  # by token
        self._loans: dict[str, Loan] = {}  # by token
        self._proven = False
        self._proving: asyncio.Task[gate.X1Status] | None = None
        self.proxy = Proxy(engine.redactor, self._resolve, self._report)
        self.adviser = Adviser(engine)

    @staticmethod
    def pin(role: Role) -> Role:
        """The role with its provider and model spelt out, so that no later key or default can repoint it."""
        try:
            provider, model = choose_model(role)
        except BadInput as error:
            # Someone who is logged in to pi would otherwise wonder why that is not enough.
            logins = [f"pi's {key.provider} login cannot be used. {key.reason}" for key in found_keys() if key.reason]
            raise type(error)(" ".join([str(error), *logins])) from None
        return replace(role, provider=provider.name, model=model)

    async def require_proof(self, base_url: str, run: str = "") -> None:
        """Nothing goes beyond this machine without a pass of X1, which is run now if there is none."""
        if self._proven or is_loopback(base_url):
            return
        if self._proving is None or self._proving.done():
            self._proving = asyncio.create_task(self._prove(run))
        if not (result := await asyncio.shield(self._proving)).passed:
            advice = "`factory doctor` runs it again."
            raise FactoryError(f"Only a provider on this machine may be used until X1 passes. {result.detail} {advice}")

    async def _prove(self, run: str) -> gate.X1Status:
        engine, result = self._engine, await asyncio.to_thread(gate.status)
        if not result.passed:
            text = "before the first request leaves this machine, X1 proves that secrets do not"
            engine.log(engine.state.runs.get(run), "x1.started", text)
            engine.feed.doing("X1", "proving that secrets stay on this machine")
            try:
                result = await asyncio.to_thread(gate.prove)
            finally:
                engine.feed.doing("X1", None)
            engine.log(engine.state.runs.get(run), "x1.passed" if result.passed else "x1.failed", result.detail)
        self._proven = result.passed
        return result

    @contextmanager
    def account(
        self, name: str, role_name: str, role: Role, run: str = "", task: str = "", allowance: int | None = None
    ) -> Iterator[Account]:
        provider, model = choose_model(role)
        # The same for every engine of this project, since a worker outlives the one that started it.
        token = hmac.digest(self._key, f"token {self._engine.project.id} {name}".encode(), "sha256").hex()
        route = ModelRoute(
            provider=provider.name,
            api=provider.api,
            model=model,
            token=token,
            upstream=provider.base_url,
            context_window=provider.context_window,
            max_tokens=provider.max_tokens,
        )
        self._accounts[token] = account = Account(name, run, task, role_name, self.pin(role), route, allowance)
        self._engine.wake()
        try:
            yield account
        finally:
            if self._accounts.get(token) is account:
                del self._accounts[token]

    @contextmanager
    def lend(self, grant: Grant, payer: str, run: str = "", task: str = "") -> Iterator[Loan]:
        loan = Loan(os.urandom(32).hex(), grant, payer, run, task)
        self._loans[loan.token] = loan
        try:
            yield loan
        finally:
            del self._loans[loan.token]

    async def _resolve(self, token: str) -> Grant | None:
        if loan := self._loans.get(token):
            await self.require_proof(loan.grant.base_url, loan.run)
            return loan.grant
        if token not in self._accounts and self._engine.workers.adopting:
            async with asyncio.timeout(_ADOPTION_SECONDS):
                await self._engine.until(lambda _: token in self._accounts or not self._engine.workers.adopting)
        if (account := self._accounts.get(token)) is None:
            return None
        if account.allowance is not None:
            if account.allowance <= 0:
                raise FactoryError("This agent has made all the requests that it is allowed.")
            account.allowance -= 1
        try:
            project_redactor(self._engine.project)  # a key or .env value may be newer than the last request
            provider, model = choose_model(account.role)
            await self.require_proof(provider.base_url, account.run)
        except FactoryError as error:
            account.trouble = str(error)
            raise
        return Grant(
            account=account.name,
            provider=provider.name,
            api=provider.api,
            base_url=provider.base_url,
            key=provider.key or "",
            model=model,
            prices=provider.prices,
            allow_images=account.role.may_see_images,
            patience=account.patience,
        )

    def _report(self, grant: Grant, exchange: Exchange) -> None:
        if loan := next((loan for loan in self._loans.values() if loan.grant is grant), None):
            self._repay(loan, exchange)
        account = next((account for account in self._accounts.values() if account.name == grant.account), None)
        if account is None:
            return
        engine, run, task = self._engine, account.run, account.task
        if exchange.waits:
            text = f"{account.name} waits for {grant.provider}, which {_name_trouble(exchange)}"
            engine.log(engine.state.runs.get(run), "provider.busy", text)
            return
        account.trouble = _describe_trouble(grant, exchange)
        if exchange.removed:
            engine.apply(spending.secrets_removed, run, task, exchange.removed)
        if exchange.usage:
            engine.record.charge(run, task, account.role_name, exchange.usage)
            engine.feed.changed()
            if (budget := account.role.budget) is not None and (cost := exchange.usage.cost):
                query = "SELECT total(dollars) FROM costs WHERE run = ? AND role = ?"
                ((spent,),) = engine.record.rows(query, run, account.role_name)
                engine.apply(spending.charged, run, account.role_name, budget, spent - cost, spent)

    def _repay(self, loan: Loan, exchange: Exchange) -> None:
        engine, loan.trouble = self._engine, _name_trouble(exchange)
        if exchange.removed:
            engine.apply(spending.secrets_removed, loan.run, loan.task, exchange.removed)
        if loan.trouble and not exchange.usage:
            loan.cost = 0.0
            return
        usage = exchange.usage or Usage(provider=loan.grant.provider, model=loan.grant.model or "")
        loan.cost = usage.cost
        engine.record.charge(loan.run, loan.task, loan.payer, usage)
        engine.feed.changed()


def _describe_trouble(grant: Grant, exchange: Exchange) -> str:
    trouble = _name_trouble(exchange)
    if exchange.status in (401, 403):
        lack = "" if grant.key else " No key is set for it."
        trouble = f"{trouble.rstrip('.')}.{lack} `factory key set {grant.provider}` stores one."
    elif exchange.status in (400, 413) and _TOO_LONG.search(exchange.error):
        advice = f"Set context_window under [providers.{grant.provider}] to what it takes, or choose a larger model."
        trouble = f"{trouble.rstrip('.')}. {advice}"
    return trouble and f"The provider {grant.provider} {trouble}"


def _name_trouble(exchange: Exchange) -> str:
    if exchange.status == 0:
        what = "cannot be reached"
    elif exchange.status in (401, 403):
        what = f"rejects the key ({exchange.status})"
    elif exchange.status >= 300:
        what = f"answers {exchange.status}"
    elif exchange.cut or exchange.error:
        what = "broke off its answer"
    else:
        return ""
    return f"{what}: {' '.join(exchange.error.split())[:500]}".removesuffix(": ")
