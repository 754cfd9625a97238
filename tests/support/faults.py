"""Fails each request of a deployment in turn, and checks what is left on the server.

Dropped connections, lost replies and hangs come from a `Wire`. For errors, a backend gives one hook:

`backend.refusing(numbers, passing=False)` is a context manager. Within it the server counts calls from 0 (each
procedure, statement or request that can fail on its own, within a batch too), and fails those whose number is in the
range: for good, or if `passing` as a deadlock or throttling does. It yields a function that returns the count so far.
It has to leave the backend's own look at the server alone.

A missing right or setting refuses every call of one kind, and so the undo's too. For that a backend may give another:

`backend.refusing_kind(kind)` is a context manager. Within it the server fails, for good, each call of that kind, or
none for None. It yields a list, to which it adds the kind of each call that changes something. Such a refusal has to
leave every job whole, and as enabled as it was, unless the kind is in `backend.kinds_that_enable`.
"""

import random
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from unittest import mock

from pulumi_dbjobs.core.errors import DbJobsError
from pulumi_dbjobs.core.platform import get_platform
from pulumi_dbjobs.core.session import Session
from tests.support.effort import THOROUGH

TIMEOUT_SECONDS = 2
FOR_EVER = 1_000_000
ON_WIRE = ("dropped", "lost", "hang", "outage")
ON_SERVER = ("error", "errors from then on", "deadlock", "deadlocks from then on")
OF_A_KIND = "every call of a kind"
SURVIVED = ("deadlock",)
"""The `up` that meets one of these has to succeed."""


@dataclass
class Scenario:
    """`before` and `after` are the arguments of `declare`."""

    before: dict
    after: dict
    by_hand: Callable = lambda backend: None
    """What someone does on the server in between."""
    look: Callable = lambda backend: {}
    """What the server holds besides jobs, by name. Each has to be the old or the new, unless the error says not."""
    sections_before: dict = field(default_factory=dict)
    sections_after: dict = field(default_factory=dict)
    needless: tuple = ()
    """Kinds of call that this change has no reason to send."""
    needed_to_enable: tuple = ()
    """Kinds of call without which a job no longer fits what it uses, once that has changed."""


class Trial:
    """Runs one scenario again and again, on a stack that reaches its server through the wire."""

    def __init__(self, quick, wire, scenario):
        self.quick, self.backend, self.wire, self.scenario = quick, quick.backend, wire, scenario

    def cases(self, *, sign_in_too):
        """Runs it without a fault, to count its requests and see what could have fired between any two."""
        old, seen = self._prepare(), []
        self.wire.before_request = lambda: seen.append(self.backend.jobs())
        self.quick.up()
        requests = range(0 if sign_in_too else _sign_in_requests(self.quick, self.wire), len(seen))
        self.wire.reset()
        new = self._faultless = self.backend.jobs()
        for jobs in seen:
            self._assert_nothing_half_made_can_run(jobs, old, new)
        self._clear()

        self._prepare()
        with self.backend.refusing(range(0)) as count:
            self.quick.up()
            calls = range(count())
        self._clear()
        assert requests and calls
        return [(fault, number) for fault in ON_WIRE for number in requests] + [
            (fault, number) for fault in ON_SERVER for number in calls
        ]

    def refusals(self):
        """Runs it without a fault, to see which kinds of call it sends."""
        if not hasattr(self.backend, "refusing_kind"):
            return []
        self._prepare()
        with self.backend.refusing_kind(None) as sent:
            self.quick.up()
        self._faultless = self.backend.jobs()
        self._clear()
        assert sent
        assert not set(sent) & set(self.scenario.needless), sent
        return [(OF_A_KIND, kind) for kind in dict.fromkeys(sent)]

    def run_each(self, cases):
        for fault, number in cases:
            try:
                self.run(fault, number)
            except BaseException as error:
                error.add_note(f"with the fault '{fault}' at {number!r}")
                raise
        return len(cases)

    def run(self, fault, number):
        old, others_old = self._prepare(), self.scenario.look(self.backend)
        message = ""
        with self._failing(fault, number):
            try:
                self.quick.up()
            except DbJobsError as error:
                message = str(error)
        left, others_left = self.backend.jobs(), self.scenario.look(self.backend)
        assert "Traceback" not in message, message
        assert not (message and fault in SURVIVED), message

        self.quick.up()
        self.quick.assert_settled()
        new, others_new = self.backend.jobs(), self.scenario.look(self.backend)
        assert sorted(new) == sorted(job.get("name", key) for key, job in self.scenario.after.items())
        assert [name for name in new if self.backend.run_count(name)] == []
        assert all(new[name].id == old[name].id for name in old.keys() & new.keys())
        self._assert_nothing_half_made_can_run(left, old, new)
        assert old.keys() & new.keys() <= left.keys()
        # A job that was disabled before it was adopted takes two deployments even without a fault.
        finished = (new, self._faultless)
        done = {name for name, job in left.items() if any(_same(job, each.get(name)) for each in finished)}
        if not all(name in done or _same(job, old.get(name)) for name, job in left.items()):
            assert not self.backend.has_transactions
            assert "disabled" in message, (message, left, old, new)
            if fault == OF_A_KIND:
                self._assert_only_the_switch_is_lost(number, left, old, new, message)
        if any(each not in (others_old.get(name), others_new.get(name)) for name, each in others_left.items()):
            assert not self.backend.has_transactions
            assert "half" in message, message
        assert message or left.keys() == done == new.keys(), (left, new)
        self._clear()

    def _assert_only_the_switch_is_lost(self, kind, jobs, old, new, message):
        """No later `up` gets past the refusal either, so what it leaves is left for good."""
        for name in old.keys() & new.keys():
            job, whole = jobs[name], (old[name], new[name])
            # Disabling comes first, and stands even if the rest of that change is refused.
            is_off_as_asked = old[name].enabled and not (job.enabled or new[name].enabled)
            if is_off_as_asked or kind in (*self.backend.kinds_that_enable, *self.scenario.needed_to_enable):
                assert job.sql in [each.sql for each in whole], (message, job, whole)
            else:
                assert any(_same(job, each, self.backend.what_runs) for each in whole), (message, job, whole)
                assert job.enabled in [each.enabled for each in whole], (message, job, whole)

    def _assert_nothing_half_made_can_run(self, jobs, old, new):
        enabled = {name: job for name, job in jobs.items() if job.enabled}
        for name, job in enabled.items():
            assert any(_same(job, whole.get(name), self.backend.what_runs) for whole in (old, new)), (job, old, new)
        # A job under its old name and its new one would run twice.
        assert len(enabled) <= max(sum(job.enabled for job in each.values()) for each in (old, new))

    def _prepare(self):
        self.quick.declare(self.scenario.before, **self.scenario.sections_before).up()
        self.scenario.by_hand(self.backend)
        self.quick.declare(self.scenario.after, **self.scenario.sections_after)
        self.wire.reset()
        return self.backend.jobs()

    def _clear(self):
        self.quick.destroy()
        assert self.backend.jobs() == {}

    @contextmanager
    def _failing(self, fault, number):
        if fault == OF_A_KIND:
            with self.backend.refusing_kind(number):
                yield
            return
        numbers = range(number, FOR_EVER if fault == "outage" or fault.endswith("from then on") else number + 1)
        if fault in ON_SERVER:
            with self.backend.refusing(numbers, passing=fault.startswith("deadlock")):
                yield
            return
        self.wire.reset("dropped" if fault == "outage" else fault, numbers)
        with short_timeouts() if fault == "hang" else nullcontext():
            yield
        self.wire.reset()


def try_faults(quick, wire, scenario, *, sign_in_too=False, always_hang=False):
    """Returns how many it tried. A hang takes seconds, so the quick run has one only where it is asked for."""
    trial = Trial(quick, wire, scenario)
    cases = trial.cases(sign_in_too=sign_in_too)
    rng = random.Random(f"{quick.backend.platform} {scenario.before} {scenario.after}")
    sample = rng.sample([case for case in cases if case[0] != "hang"], 2)
    hangs = [rng.choice([case for case in cases if case[0] == "hang"])] if always_hang else []
    return trial.run_each(cases + trial.refusals() if THOROUGH else sample + hangs)


def try_refusals(quick, wire, scenario):
    """Refuses each kind of call in turn, which `try_faults` does only in the thorough run. Returns how many."""
    trial = Trial(quick, wire, scenario)
    return trial.run_each(trial.refusals())


@contextmanager
def short_timeouts():
    with ExitStack() as patches:
        for module in [module for name, module in sys.modules.items() if name.startswith("pulumi_dbjobs.")]:
            for constant in vars(module).keys() & {"CALL_TIMEOUT_SECONDS", "CONNECT_TIMEOUT_SECONDS"}:
                patches.enter_context(mock.patch.object(module, constant, TIMEOUT_SECONDS))
        yield


def _sign_in_requests(quick, wire):
    backend, platform = quick.backend, get_platform(quick.backend.platform)
    settings = {key: value for key, value in backend.settings.items() if key != "platform"}
    session = Session(platform, platform.server.model_validate(settings | {backend.port_setting: wire.port}))
    wire.reset()
    with mock.patch.dict("os.environ", backend.environment):
        session.attempt(lambda _client: None)
    requests = wire.requests
    session.close()
    return requests


def _same(job, other, aspect=lambda job: job.rows):
    """But for the mark, whose token is new at each create."""
    return other is not None and len({re.sub(r" ?\[dbjobs:1 [^\]]*\]", "", repr(aspect(j))) for j in (job, other)}) == 1
