"""Keep an output's failure from ending a live run, which cannot be repeated."""

import logging

from edgetrack.outputs.base import Output, OutputError, Report

log = logging.getLogger(__name__)


class Expendable:
    """The output is closed at its first OutputError, and gets no more reports."""

    def __init__(self, output: Output) -> None:
        self._output: Output | None = output

    def send(self, report: Report) -> None:
        try:
            if self._output:
                self._output.send(report)
        except OutputError as error:
            log.warning("%s; tracking goes on without it", str(error))
            self.close()

    def close(self) -> None:
        output, self._output = self._output, None
        try:
            if output:
                output.close()
        except OutputError as error:
            log.warning("%s", str(error))
