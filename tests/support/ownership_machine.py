"""Two stacks and a DBA work on two servers at random. After each operation, the servers say whether a promise broke."""

import random
import re
from collections import Counter
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field, replace

from tests.support.two_servers import alias_of, copy_job

KEYS, NAMES, ENTRIES = ("k1", "k2", "k3", "k4", "k5"), ("a", "b", "c", "d", "e"), ("main", "primary", "third")
BROKEN = "broken"
REFUSALS = (
    "no stack manages it",
    "it is managed by the stack",
    "mark was removed",
    "another job has this name",
    "is still declared",
    "also holds it",
    "no refresh has shown that",
    "from another state than this one",
    "was moving it to another server",
    "no_such",
    "NO_SUCH",
)
EDITS = {"add": 3, "remove": 1, "sql": 4, "name": 2, "swap": 1, "key": 4, "key, told": 2, "entry": 3, "entry, told": 1}
EDITS["adopt"] = 2
# With a new key as well, a job on another server is a new job.
EDITS_WITH_A_MOVE = {"sql": 2, "name": 2, "entry": 1, "entry, told": 1, "nothing": 6}


@dataclass
class Files:
    entry: str = "main"
    former_entry: str | None = None
    server: int = 0
    by_alias: bool = False
    jobs: dict = field(default_factory=dict)

    def named(self, name):
        return next((job for job in self.jobs.values() if job["name"] == name), None)


@dataclass
class Team:
    stack: object
    deployed: Files = field(default_factory=Files)
    """The files of its last `up` that succeeded."""
    is_settled: bool = True
    """Its last `up` succeeded."""
    is_state_stale: bool = False
    """Pulumi lost a write, or someone else changed a job, since the last refresh."""
    ids: set = field(default_factory=set)
    """Of every job that was ever its own."""
    lost_names: set = field(default_factory=set)
    """Of the jobs that an `up` whose state was lost may have written, and of those that were copied."""
    unseen: dict = field(default_factory=dict)
    """The hot-fixes that none of its refreshes has shown, by job id."""

    @property
    def name(self):
        return f"shop/{self.stack.name}"


def marked_by(job):
    found = re.search(r"\[dbjobs:1 (shop/\w+) [0-9a-f]{8}\.", str(job.rows))
    return found and found[1]


class Machine:
    """Jobs are known by server and name. With `exact`, it does only what the model of Pulumi repeats step for step."""

    def __init__(self, backends, stacks, seed, *, exact=False):
        self.backends, self.backend, self.rng = backends, backends[0], random.Random(seed)
        self.teams = [Team(stack) for stack in stacks]
        self.trace, self.counts = [], Counter()
        self._exact = exact
        self._story = []
        self._versions = iter(range(1000, 10**6))
        self._jobs = {}
        self._owners = {}
        """By job id. A job stays its stack's when its mark is edited out."""
        self._disabled_by_hand, self._ever_disabled, self._copies = set(), set(), set()
        for stack in stacks:
            stack.neighbours = [each for each in stacks if each is not stack]

    def run(self, rounds):
        try:
            for team, names in zip(self.teams, (NAMES[:2], NAMES[2:3]), strict=True):
                self._up(team, Files(jobs={key: self._job(name) for key, name in zip(KEYS, names, strict=False)}))
            for _ in range(rounds):
                self._by_hand()
                team = self.rng.choice([self.teams[0], *self.teams])
                self._move(team) if team.is_settled and self.rng.random() < 0.3 else self._round(team)
                self._check_strays_are_noticed()
            for team in self.teams:
                self._destroy(team)
        except AssertionError as error:
            error.add_note("\n".join(self._story))
            raise
        return self

    def _round(self, team):
        """An edit is deployed. It may fail, be edited further and fail again, and then be finished or reverted."""
        rng, files = self.rng, deepcopy(team.deployed)
        for _ in range(rng.choice([0, 1, 1, 2])):
            self._edit(team, files, EDITS)
            self._fail(team, files)
        if files == team.deployed:
            self._edit(team, files, EDITS)
        elif rng.random() < 0.6:
            self.counts["reverts"] += 1
            files = deepcopy(team.deployed)
        if not self._up(team, files):
            self._refresh(team)
            self._up(team, team.deployed)

    def _move(self, team):
        """To the other server, or to another address of the same one. Only a failure that was saved is reverted."""
        rng, files = self.rng, deepcopy(team.deployed)
        if rng.random() < 0.35 and self.backend.has_host:
            files.by_alias = not files.by_alias
            self.counts["new addresses of one server"] += 1
        else:
            files.server = 1 - files.server
            self.counts["moves"] += 1
        self._edit(team, files, EDITS_WITH_A_MOVE)
        if rng.random() < 0.5 and not self._fail(team, files) and rng.random() < 0.5:
            files = team.deployed
        if not self._up(team, files):
            self._refresh(team)
            self._up(team, files) or self._up(team, team.deployed)

    def _fail(self, team, files):
        """Returns whether the state was lost too."""
        rng, how = self.rng, self.rng.choice(["halfway", "halfway", "lost", "continuing", "target"])
        old_keys = {key for key, *_ in team.stack.state()} & set(KEYS) - set(files.jobs)
        old_keys = sorted(key for key in old_keys if not _is_former_key(key, files.jobs))
        if how == "target" and old_keys and not self._exact:
            self._up(team, files, targets=old_keys)
        elif how == "continuing" and files.jobs and not self._exact:
            self._up(team, files, rejected=rng.choice(list(files.jobs)))
        else:
            with team.stack.forgetting() if how == "lost" else nullcontext():
                self._up(team, files, rng.randint(len(files.jobs) // 2, len(files.jobs)), lost=how == "lost")
        if rng.random() < 0.3:
            self._by_hand()
        if rng.random() < 0.4:
            self._refresh(team)
        return how == "lost"

    def _job(self, name):
        return {"name": name, "sql": f"/* {next(self._versions)} */ {self.backend.plain_job['sql']}"}

    def _edit(self, team, files, edits):
        rng, jobs = self.rng, files.jobs
        for edit in rng.choices(list(edits), list(edits.values()), k=rng.randint(1, 3)):
            key = rng.choice(list(jobs)) if jobs else None
            free_keys = [each for each in KEYS if each not in jobs and not _is_former_key(each, jobs)]
            free_names = [each for each in NAMES if not files.named(each)]
            if edit.startswith("entry"):
                former, files.entry = files.entry, rng.choice([each for each in ENTRIES if each != files.entry])
                files.former_entry = former if edit.endswith("told") else None
            elif edit == "add" and free_keys and free_names:
                jobs[key := rng.choice(free_keys)] = self._job(rng.choice(free_names))
                self._adopt(team, jobs[key])
            elif key is None:
                continue
            elif edit == "remove":
                del jobs[key]
            elif edit == "sql":
                jobs[key] |= self._job(jobs[key]["name"])
            elif edit == "name" and free_names:
                jobs[key]["name"] = rng.choice(free_names)
            elif edit == "swap":
                other = rng.choice(list(jobs.values()))
                jobs[key]["name"], other["name"] = other["name"], jobs[key]["name"]
            elif edit.startswith("key") and free_keys:
                job = jobs[rng.choice(free_keys)] = jobs.pop(key)
                job["renamedFrom"] = key if edit.endswith("told") else None
            elif edit == "adopt":
                self._adopt(team, jobs[key])

    def _adopt(self, team, job):
        job["adopt"] = self.rng.choice([None, True, next(each.name for each in self.teams if each is not team)])

    def _by_hand(self):
        rng = self.rng
        deed = rng.choice(["disable", "disable", "hot-fix", "hot-fix", "unmark", "create", "copy", None, None])
        server, name = rng.choice(sorted(self._jobs)) if self._jobs and deed != "create" else (0, rng.choice(NAMES))
        job, backend = self._jobs.get((server, name)), self.backends[server]
        if deed == "create" and not job:
            backend.create_by_hand(name)
        elif deed == "disable" and job and job.enabled:
            backend.disable(name)
            self._disabled_by_hand.add(job.id)
            self._ever_disabled.add(job.id)
        elif deed == "hot-fix" and job and job.sql.startswith("/*") and not _is_unfinished(job):
            backend.edit_sql(name, "/*", fix := f"/* fix {next(self._versions)}")
            for team in self.teams:
                team.unseen[job.id], team.is_state_stale = fix, True
        elif deed == "unmark" and job and marked_by(job):
            backend.remove_mark(name)
        elif not (deed == "copy" and job and self._copy(server, name, job)):
            return
        self._story.append(f"by hand: {deed} {name} on {server}")
        self.counts["jobs copied" if deed == "copy" else "hot-fixes" if deed == "hot-fix" else "by hand"] += 1
        self._look()

    def _copy(self, server, name, job):
        team = next((each for each in self.teams if each.name == marked_by(job)), None)
        if self._exact or not (team and team.is_settled and team.deployed.server == server):
            return False
        states = [each.outputs for each in team.stack.stack_state().current]
        state = next((each for each in states if each.name == self.backend.prefix + name), None)
        if not state or (1 - server, name) in self._jobs:
            return False
        copy_job(state, self.backends[server], self.backends[1 - server])
        self._look()
        copy = self._jobs[1 - server, name]
        self._owners[copy.id] = team.name
        self._copies.add(copy.id)
        team.ids.add(copy.id)
        team.lost_names.add(name)
        return True

    def _look(self):
        self._jobs = {
            (server, name): replace(job, id=(server, job.id))
            for server, backend in enumerate(self.backends)
            for name, job in backend.jobs().items()
        }

    def _up(self, team, files, broken_at=None, *, lost=False, rejected=None, targets=None):
        jobs = [
            (key, job | (self.backend.rejected_by_server if key == rejected else {})) for key, job in files.jobs.items()
        ]
        if broken_at is not None:
            jobs.insert(broken_at, (BROKEN, self.backend.rejected_by_server))
        backend = self.backends[files.server]
        settings = alias_of(backend) if files.by_alias else backend.settings
        if files.server and backend.has_host:
            settings = settings | {key: backend.settings_for(team.stack)[key] for key in ("passwordEnv", "tls")}
        former = {"renamedFrom": files.former_entry} if files.former_entry else {}
        team.stack.configure(servers={files.entry: settings | former})
        team.stack.declare(dict(jobs))
        # Pulumi refuses to replace what is not in its state. When told to replace, it does not say what it replaces.
        present = {key for key, *_ in team.stack.state()} if self._is_on_one_address(team, files) else ()
        replacing = [key for key in files.jobs if self.rng.random() < 0.12 and key in present]
        before, options = self._jobs, {"continuing": rejected is not None, "targets": targets}
        title = f"up {files} {replacing=} {broken_at=} {lost=} {rejected=} {targets=}"
        result = self._operate(team, title, lambda: team.stack.deploy(replacing, **options), files)
        how = "lost" if lost else "--continue-on-error" if rejected else "--target" if targets else None
        self.counts[how or ("ups" if result.ok else "failed halfway" if broken_at else "refused")] += 1
        if lost:
            team.is_state_stale = True
            team.lost_names |= {job["name"] for job in (*files.jobs.values(), *team.deployed.jobs.values())}
        team.is_settled = result.ok and not targets and not rejected
        self._check_none_gone(team, files, before)
        if team.is_settled:
            self._check_deployed(team, files)
            team.deployed = deepcopy(files)
        return result.ok

    def _is_on_one_address(self, team, files):
        return team.is_settled and (files.server, files.by_alias) == (team.deployed.server, team.deployed.by_alias)

    def _refresh(self, team):
        before = self._jobs
        assert self._operate(team, "refresh", team.stack.read, Files()).ok
        assert self._jobs == before, "a refresh changed the server"
        self.counts["refreshes"] += 1
        team.is_state_stale, team.unseen = False, {}

    def _destroy(self, team):
        if self._operate(team, "destroy", team.stack.tear_down, Files()).ok:
            self._check_none_left_over(team, Files())

    def _operate(self, team, title, operation, files):
        before, result = self._jobs, operation()
        self._look()
        seen = {place: (job.sql, job.enabled, marked_by(job)) for place, job in sorted(self._jobs.items())}
        kept = sorted(place for place, job in before.items() if place in self._jobs and self._jobs[place].id == job.id)
        self.trace.append((f"{team.name}: {title}", result.ok, seen, kept, team.stack.state()))
        self._story += [f"{team.name}: {title}", *(f"    {each}" for each in (result, seen, team.stack.state()))]
        assert result.ok or any(each in result.output for each in (*REFUSALS, BROKEN)), "it failed for no known reason"
        assert all(marked_by(job) for job in self._jobs.values() if "[dbjobs:1 shop/" in str(job.rows)), "a bad mark"
        self._check_none_stolen(team, files, before)
        self._check_none_enabled(team, files, before, result)
        self._check_hot_fixes_stay(team, files, before)
        self._check_live_once(team, before)
        for job in self._jobs.values():
            former = self._owners.get(job.id)
            self._owners[job.id] = marked_by(job) or former
            for each in self.teams:
                each.ids |= {job.id} if each.name == marked_by(job) else set()
                each.is_state_stale |= each.name == former != self._owners[job.id]
        return result

    def _is_invited(self, files, name, job):
        return (files.named(name) or {}).get("adopt") == (marked_by(job) or True)

    def _check_none_stolen(self, team, files, before):
        for (server, name), job in before.items():
            # Once the mark is gone, nothing tells a stack that its job had been taken over.
            invited = self._is_invited(files, name, job) or (not marked_by(job) and job.id in team.ids)
            if self._owners.get(job.id) != team.name and not invited:
                assert self._jobs.get((server, name)) == job, f"'{name}' was stolen"

    def _check_none_enabled(self, team, files, before, result):
        """A switch also has to move with its job."""
        for (server, name), job in self._jobs.items():
            twin = before.get((1 - server, name))
            has_moved = twin and marked_by(twin) == marked_by(job) == team.name and before.get((server, name)) != job
            has_moved = has_moved and twin != self._jobs.get((1 - server, name)) and server == files.server
            origin = twin.id if has_moved else job.id
            # A copy that a job moves to gets that job's switch.
            is_taken_over = origin in self._copies and re.search(rf"{name}' on .* moves from", result.output)
            if origin in self._disabled_by_hand and job.enabled and not is_taken_over:
                told = rf"{self.backend.prefix}{name}' on .* this update enables it"
                assert re.search(told, result.output), f"'{name}' was enabled unasked"
            if job.enabled:
                self._disabled_by_hand.discard(job.id)
            elif origin in self._disabled_by_hand:
                self._disabled_by_hand.add(job.id)

    def _check_hot_fixes_stay(self, team, files, before):
        now = {job.id: job for job in self._jobs.values()}
        for (_, name), job in before.items():
            if (fix := team.unseen.get(job.id, "none")) in job.sql and not self._is_invited(files, name, job):
                if job.id in now:
                    assert fix in now[job.id].sql, f"the hot-fix of '{name}' was undone"
                elif files.named(name) and marked_by(job) == team.name:
                    assert name in team.lost_names, f"'{name}' was replaced, hot-fix and all"

    def _check_live_once(self, team, before):
        """No deployment makes a second live copy. Those that a person or a lost state made are strays."""
        for name in set(NAMES) - team.lost_names:
            were, are = ([jobs.get((server, name)) for server in (0, 1)] for jobs in (before, self._jobs))
            was_twice, is_twice = (
                all(job and job.enabled and marked_by(job) == team.name for job in each) for each in (were, are)
            )
            assert was_twice or not is_twice, f"'{name}' is live on both servers"

    def _check_strays_are_noticed(self):
        if self._exact or not all(team.is_settled for team in self.teams):
            return
        for team in self.teams:
            report = team.stack.dbjobs("drift", status=None)
            for (server, name), job in self._jobs.items():
                owner = next((each.deployed for each in self.teams if each.name == marked_by(job)), None)
                if owner and server == team.deployed.server and not (owner.server == server and owner.named(name)):
                    keys = [key for key, each in team.deployed.jobs.items() if each["name"] == name]
                    said = [
                        f"job {each} {what}"
                        for each in (*keys, self.backend.prefix + name)
                        for what in ("is a stray", "differs")
                    ]
                    is_renamed = "    + " + self.backend.prefix + name in report
                    assert is_renamed or any(each in report for each in said), f"the stray '{name}' is not in: {report}"
                    self.counts["strays reported"] += 1

    def _check_none_gone(self, team, files, before):
        ids = {job.id for job in self._jobs.values()}
        for (server, name), job in before.items():
            if self._owners.get(job.id) == team.name and files.named(name) and job.id not in ids:
                is_elsewhere = server != files.server and (files.server, name) in self._jobs
                assert is_elsewhere or (server != files.server and team.is_state_stale), f"'{name}' was lost"

    def _check_deployed(self, team, files):
        for declared in files.jobs.values():
            job = self._jobs.get((files.server, name := declared["name"]))
            if job is None:
                assert team.is_state_stale, f"'{name}' is missing"
            elif marked_by(job) == team.name and not team.is_state_stale:
                assert job.sql == declared["sql"], f"'{name}' is not as declared"
                assert job.enabled or team.ids & self._ever_disabled, f"'{name}' was left disabled"
        self._check_none_left_over(team, files)

    def _check_none_left_over(self, team, files):
        for (server, name), job in self._jobs.items():
            if marked_by(job) == team.name and name not in team.lost_names:
                assert server == files.server and files.named(name), f"'{name}' is left over"


def _is_unfinished(job):
    """The next `up` finishes what it began, whatever is done to that meanwhile."""
    return " unfinished" in str(job.rows)


def _is_former_key(key, jobs):
    return any(job.get("renamedFrom") == key for job in jobs.values())
