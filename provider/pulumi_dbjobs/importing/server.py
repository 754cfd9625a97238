"""`dbjobs import --server`: a job is kept only once its files have been read back and compared with the server."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..core.compare import differences
from ..core.drift import live_fields
from ..core.errors import DbJobsError
from ..core.masking import mask_echo
from ..core.platform import Kind, Tracking
from ..core.specs import link_to
from ..core.stored import StackState, read_state
from ..core.text import suggest
from ..estate.config import read_stack_config, set_secret
from ..estate.stack import Site, sites_of
from ..estate.visit import Visit, visit
from ..stackfiles.config import PREFIX, StackConfig
from ..stackfiles.plan import Plan, plan_stack
from ..stackfiles.problems import BadFiles
from ..stackfiles.project import Project, short_name
from ..stackfiles.states import state_of
from .drafts import Draft, Drafter, Report
from .writing import Writer, Written

_UNVERIFIED = "not-yet-compared-with-the-server"
"""Stands for a fingerprint, which is made from the files."""


def import_server(project: Project, stack: str, server_key: str | None, pattern: str) -> tuple[Site, Report]:
    state = read_state(project.file.parent, stack)
    config = read_stack_config(project, stack, state)
    if config is None:
        raise DbJobsError(f"the stack {stack} has no dbjobs:servers; start it with `dbjobs init`")
    if server_key is None and len(config.servers) == 1:
        (server_key,) = config.servers
    if server_key not in config.servers:
        raise DbJobsError(f"give --server a key of dbjobs:servers{suggest(server_key or '', config.servers)}")
    if config.settings.paused:
        raise DbJobsError("this stack is paused, so deploying would disable the jobs; set dbjobs:paused to false")
    folder = project.jobs_folder / config.settings.system_name
    folder.mkdir(parents=True, exist_ok=True)
    # Hidden, so that no deployment reads it even if we are killed.
    with tempfile.TemporaryDirectory(prefix=".import-", dir=folder) as staging:
        return _Import(project, stack, config, str(server_key), Path(staging)).run(pattern, state)


class _Import:
    def __init__(self, project: Project, stack: str, config: StackConfig, server_key: str, staging: Path) -> None:
        self._project = project
        self._stack = stack
        self._config = config
        self._server_key = server_key
        self._staging = staging
        self._report = Report()
        self._written: dict[Draft, Written] = {}

    def run(self, pattern: str, state: StackState) -> tuple[Site, Report]:
        before = self._plan()
        sites = sites_of(self._project, self._stack, before, state.current)
        site = next(site for site in sites if site.key == self._server_key)
        jobs = self._draft(site, before, pattern)
        self._stage(jobs)
        jobs = self._verified(site, jobs)
        kept = [self._written[draft] for draft in _with_needs(jobs)]
        for name, password in _secrets_of(kept).items():
            set_secret(self._project, self._stack, f"{PREFIX}secrets.{name}", password)
            self._report.secrets.append(name)
        for written in kept:
            written.save(self._staging.parent)
        self._report.imported = {job.found.name: next(iter(self._written[job].files)).as_posix() for job in jobs}
        return site, self._report

    def _draft(self, site: Site, before: Plan, pattern: str) -> list[Draft]:
        def work(at: Visit) -> list[Draft]:
            return Drafter(at, self._config, before.keys, site.objects).jobs(pattern, self._report)

        return visit(site, work)

    def _stage(self, jobs: list[Draft]) -> None:
        settings, placement = self._config.settings, dict[str, object]()
        # Otherwise the system's other environments would get these jobs too, with this one's commands.
        if self._project.environments_of(settings.system_name) - {settings.environment}:
            placement["onlyIn"] = [settings.environment]
        if len(self._config.servers) > 1:
            placement["server"] = self._server_key
        writer = Writer(self._staging.parent, settings.secrets)
        for draft in (drafts := _with_needs(jobs)):
            writer.learn_passwords(draft.values)
        for draft in drafts:
            values = placement | {key: draft.values[key] for key in ("name", "adopt") if key in draft.values}
            values |= {"imported": _UNVERIFIED} | draft.values
            self._written[draft] = writer.write(draft.section, draft.key, values)
            self._written[draft].save(self._staging)

    def _plan(self) -> Plan:
        secrets = _secrets_of(self._written.values())
        settings = self._config.settings.model_copy(update={"secrets": self._config.settings.secrets | secrets})
        config = replace(self._config, settings=settings, staging=self._staging)
        return plan_stack(self._project, short_name(self._stack), config)

    def _verified(self, site: Site, jobs: list[Draft]) -> list[Draft]:
        by_file = {self._staging / next(iter(written.files)): draft for draft, written in self._written.items()}
        while True:
            faults: dict[Draft, list[str]] = {}
            try:
                plan = self._plan()
            except BadFiles as error:
                for problem in error.problems:
                    if (draft := by_file.get(problem.place.file)) is None:
                        raise
                    message = problem.message.removeprefix(f"{draft.section}.{draft.key}: ")
                    faults.setdefault(draft, []).append(message)
            else:
                return self._without(jobs, self._losses(site, plan, _with_needs(jobs)))
            jobs = self._without(jobs, faults)
            needed = set(_with_needs(jobs))
            for file in (file for file, draft in by_file.items() if draft not in needed):
                file.unlink(missing_ok=True)

    def _losses(self, site: Site, plan: Plan, drafts: list[Draft]) -> dict[Draft, list[str]]:
        planned = {each.link: each for each in plan.declarations if each.server.key == site.key}
        ids = {
            link_to(each.kind.section, each.key): next(iter(each.wanted.tracked.ids), each.wanted.adopted_id)
            for each in site.objects
        }
        ids |= {link_to(draft.section, draft.key): draft.found.ids[0] for draft in drafts}
        losses = {}
        for draft in drafts:
            declaration = planned[link_to(draft.section, draft.key)]
            links = {
                use.link: ids[use.link]
                for use in declaration.uses
                if isinstance(use.declarable, Kind) and use.declarable.tracking is Tracking.ID
            }
            state = state_of(declaration, plan, links)
            kind, files = site.platform.kind(state.kind), self._written[draft].files
            job_file = next(iter(files))
            files[job_file] = files[job_file].replace(_UNVERIFIED, f'"{state.fingerprint(kind)}"', 1)
            live = live_fields(kind, draft.found, state)
            if lost := differences(state.fields, live):
                losses[draft] = [f"{path}: job files cannot say what the server has here" for path in lost]
        return losses

    def _without(self, jobs: list[Draft], faults: dict[Draft, list[str]]) -> list[Draft]:
        for job in jobs:
            messages = [f"{need.section}.{need.key}: {text}" for need in job.needs for text in faults.get(need, ())]
            if messages := faults.get(job, []) + messages:
                secrets = [each for draft in (job, *job.needs) for each in self._written[draft].secrets.values()]
                self._report.left_out[job.found.name] = [mask_echo(message, secrets) for message in messages]
        return [job for job in jobs if faults.keys().isdisjoint((job, *job.needs))]


def _secrets_of(written: Iterable[Written]) -> dict[str, str]:
    return {name: password for each in written for name, password in each.secrets.items()}


def _with_needs(jobs: list[Draft]) -> list[Draft]:
    return list(dict.fromkeys(draft for job in jobs for draft in (*job.needs, job)))
