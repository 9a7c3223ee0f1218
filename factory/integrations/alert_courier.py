"""The process that takes one alert to one service: an `Order` on stdin, and a `Delivery` on stdout."""

import os
import signal
import sys
from contextlib import redirect_stdout

import msgspec

from factory.integrations.alerts import Delivery, Order

_SEND_SECONDS = 30
_LIFE_SECONDS = 120


def deliver(order: Order) -> Delivery:
    import apprise

    # A redirect would take the alert, and perhaps a token, to somewhere that the person never named.
    services = apprise.Apprise(asset=apprise.AppriseAsset(app_id="factory", app_desc="factory", http_redirects=False))
    if not services.add(order.url):
        return Delivery(order.service, False, "Apprise does not understand this URL.", lasting=True)
    alert = order.alert
    if not services.notify(alert.body, alert.title, alert.tone, body_format="text", timeout=_SEND_SECONDS):
        return Delivery(order.service, False, "It could not be reached, or refused the alert.")
    if order.receipt:
        os.pwrite(order.receipt.descriptor, order.receipt.text.encode(), 0)
    return Delivery(order.service, True, "Sent.")


def main() -> None:
    signal.alarm(_LIFE_SECONDS)
    with redirect_stdout(sys.stderr):
        delivery = deliver(msgspec.json.decode(sys.stdin.buffer.read(), type=Order))
    try:
        os.write(1, msgspec.json.encode(delivery))
    finally:
        os._exit(0)  # without waiting for a thread that a service has left hanging


if __name__ == "__main__":
    main()
