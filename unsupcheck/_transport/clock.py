"""The clock for time limits."""

import threading
import time

TICK = 0.05  # how often it should be read
_LONGEST_GAP = 0.5


class Clock:
    """It stands still while this process is suspended, as by Ctrl-Z.

    A suspension shows as a long gap between two readings, in which we used no processor time.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()  # a signal handler may interrupt a reading
        self._wall, self._busy, self._seconds = time.perf_counter(), time.process_time(), 0.0

    def now(self) -> float:
        with self._lock:
            wall, busy = time.perf_counter(), time.process_time()
            self._seconds += min(wall - self._wall, _LONGEST_GAP + busy - self._busy)
            self._wall, self._busy = wall, busy
            return self._seconds
