"""Redacts what goes to engine.log, tracebacks included."""

import logging

from factory.engine.core import Engine
from factory.redaction.redactor import Redactor


class RedactingFilter(logging.Filter):
    def __init__(self, redactor: Redactor) -> None:
        super().__init__()
        self._redactor = redactor

    def filter(self, record: logging.LogRecord) -> bool:
        try:
            record.msg = self._redactor.text(logging.Formatter().format(record))
        except Exception as error:
            record.msg = f"A message from {record.module} is left out: redacting it failed ({type(error).__name__})."
        record.args = record.exc_info = record.exc_text = record.stack_info = None
        return True


async def serve(engine: Engine) -> None:
    logging.captureWarnings(True)
    # On the handlers, since a logger's own filters do not see what other loggers pass up.
    for handler in logging.root.handlers:
        handler.addFilter(RedactingFilter(engine.redactor))
