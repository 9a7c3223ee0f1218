"""Trying the alert services."""

from factory.api.route import route
from factory.engine.core import Engine
from factory.errors import BadInput
from factory.integrations.alerts import Alert, Delivery, send


@route("POST", "/alerts/test")
async def test_alerts(engine: Engine) -> list[Delivery]:
    """Send every alert service a test, and say how each one took it."""
    alert = Alert(f"{engine.project.name}: a test", "Alerts from this project will arrive here. Nothing is needed.")
    if deliveries := await send(engine.redactor, alert):
        return deliveries
    raise BadInput("No alert service is set up. Add one with `factory alerts add`, or on the Settings page.")
