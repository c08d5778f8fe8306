"""A machine whose clock can be set apart from the time that really passes."""

import secrets

from hubbub_store.clock import Uptime, watch_of


class Machine:
    def __init__(self, now):
        self.now = now
        self.boot()

    def boot(self, off_for=0):
        self.now += off_for
        self._uptime = Uptime(secrets.token_hex(8), 0)

    def run_for(self, seconds):
        self.now += seconds
        self._uptime = self._uptime._replace(seconds=self._uptime.seconds + seconds)

    def clock(self):
        return self.now

    def uptime(self):
        return self._uptime

    def watch(self, store, role="collector"):
        """As a process that has just started."""
        return watch_of(store, role, self.clock, self.uptime)
