"""Limit how often something may be asked."""

import threading
import time

BURST_SECONDS = 3


class RateLimiter:
    """A token bucket: `rate` requests a second, in bursts of up to BURST_SECONDS' worth."""

    def __init__(self, rate: int) -> None:
        self.rate, self._spent_until, self._lock = rate, 0.0, threading.Lock()

    def allow(self) -> bool:
        with self._lock:
            now = time.monotonic()
            if self._spent_until - now >= BURST_SECONDS:
                return False
            self._spent_until = max(self._spent_until, now) + 1 / self.rate
            return True
