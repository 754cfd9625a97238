"""The commands. Each imports what it needs, so that none waits for the others."""

import atexit
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from ..core.errors import DbJobsError

Command = TypeVar("Command", bound=Callable[..., None])

# Python's last search for garbage frees nothing that the end of the process would not, and takes a tenth of a command.
atexit.register(gc.freeze)

FILES, SERVERS = "With the files alone", "On the servers"

app = typer.Typer(
    help="Database jobs as code. Run these in the project's folder; `pulumi up` deploys.\n\n"
    "Exit status: 0 fine, 1 drift or a failed run, 2 an error.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


def _command(panel: str, example: str, name: str | None = None) -> Callable[[Command], Command]:
    return app.command(name, rich_help_panel=panel, epilog=f"Example: dbjobs {example}")


def _stacks(incomplete: str) -> list[str]:
    from ..stackfiles.project import Project

    with suppress(DbJobsError):
        return [name for name in Project.around(Path.cwd()).stack_files if name.startswith(incomplete)]
    return []


def _job_keys(context: typer.Context, incomplete: str) -> list[str]:
    from .selection import chosen_plan

    with suppress(DbJobsError):
        keys = {job.entry.key for job in chosen_plan(context.params.get("stack")).jobs}
        return sorted(key for key in keys if key.startswith(incomplete))
    return []


_JOB_HELP = "A job's key, or its name on the server."
Stack = Annotated[
    str | None, typer.Option("--stack", "-s", help="By default Pulumi's selected stack.", autocompletion=_stacks)
]
Every = Annotated[bool, typer.Option("--all", help="Every stack.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Job = Annotated[str, typer.Argument(help=_JOB_HELP, autocompletion=_job_keys)]
Jobs = Annotated[list[str], typer.Argument(help=_JOB_HELP, autocompletion=_job_keys)]
AnyJob = Annotated[str | None, typer.Argument(help=f"{_JOB_HELP} By default all.", autocompletion=_job_keys)]
AnyJobs = Annotated[list[str] | None, typer.Argument(help=_JOB_HELP, autocompletion=_job_keys)]
From = Annotated[str | None, typer.Option("--from", help="A date or time; without an offset, on the server's clock.")]


@_command(FILES, "init orders --environment dev --platform sqlserver")
def init(
    system: Annotated[str, typer.Argument(help="The system's name, such as orders.")],
    environment: Annotated[str, typer.Option("--environment", "-e")] = "dev",
    platform: Annotated[str, typer.Option("--platform", "-p", help="The scheduler that runs its jobs.")] = "postgres",
    empty: Annotated[bool, typer.Option("--empty", help="No sample job, as before `dbjobs import`.")] = False,
) -> None:
    """Start a project here with a sample job, or add a stack to this one."""
    with _errors_shown():
        from .init import init_stack

        init_stack(Path.cwd(), system, environment, platform, empty=empty)


@_command(FILES, "validate --all")
def validate(stack: Stack = None, every: Every = False, as_json: AsJson = False) -> None:
    """Check the files. With no stack given or selected, check them all."""
    with _errors_shown():
        from .validate import validate_stacks

        validate_stacks(stack, every, as_json=as_json)


@_command(FILES, "next load-sales -n 10 --from 2027-03-01", "next")
def next_runs(
    job: AnyJob = None,
    stack: Stack = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, max=10_000, help="Runs for each job.")] = 5,
    since: From = None,
    as_json: AsJson = False,
) -> None:
    """Show when jobs will run."""
    with _errors_shown():
        from .next_runs import show_next_runs

        show_next_runs(stack, job, count, since, as_json=as_json)


@_command(FILES, "script load-sales -s orders-prod > review.sql")
def script(
    job: AnyJob = None,
    stack: Stack = None,
    server: Annotated[str | None, typer.Option(help="Only this server's part.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the SQL or REST calls that would create the jobs, with placeholders for secrets."""
    with _errors_shown():
        from .script import show_script

        show_script(stack, job, server, as_json=as_json)


@_command(FILES, "calendar --all --history --out week.html")
def calendar(
    stack: Stack = None,
    every: Every = False,
    out: Annotated[Path, typer.Option(help="The page to write.", dir_okay=False)] = Path("calendar.html"),
    since: From = None,
    history: Annotated[bool, typer.Option("--history", help="Ask the servers how long the jobs take.")] = False,
) -> None:
    """Draw a week's runs, busy hours and overlaps as a web page."""
    with _errors_shown():
        from .calendar import write_calendar

        write_calendar(stack, every, out, since, with_history=history)


@_command(SERVERS, "status --all")
def status(jobs: AnyJobs = None, stack: Stack = None, every: Every = False, as_json: AsJson = False) -> None:
    """Show each job's state, last run and next run."""
    with _errors_shown():
        from .status import show_status

        show_status(stack, every, jobs or [], as_json=as_json)


@_command(SERVERS, "history load-sales --failed --since 7d")
def history(
    jobs: AnyJobs = None,
    stack: Stack = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only runs that failed.")] = False,
    since: Annotated[str | None, typer.Option(help="A date, a time, or a length of time such as 7d.")] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=0, help="Runs for each job; 0 for all.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Show past runs with their steps, messages and output."""
    with _errors_shown():
        from .status import show_history

        show_history(stack, jobs or [], since, count, failed=failed, as_json=as_json)


@_command(SERVERS, "run load-sales --step statistics --wait")
def run(
    job: Job,
    stack: Stack = None,
    step: Annotated[str | None, typer.Option(help="The step to begin at.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Follow the run, and exit with 1 unless it succeeds.")] = False,
    timeout: Annotated[str | None, typer.Option(help="Wait at most this long, such as 10min.")] = None,
    despite_hold: Annotated[bool, typer.Option("--despite-hold", help="Run it even if it is on hold.")] = False,
    as_json: AsJson = False,
) -> None:
    """Start a job now."""
    with _errors_shown():
        from .running import run_job

        run_job(stack, job, step, timeout, wait=wait, despite_hold=despite_hold, as_json=as_json)


@_command(SERVERS, "stop load-sales")
def stop(
    jobs: AnyJobs = None,
    stack: Stack = None,
    run_id: Annotated[str | None, typer.Option("--run", help="Only this run, as `status` shows it.")] = None,
) -> None:
    """Stop jobs that are running."""
    with _errors_shown():
        from .running import stop_jobs

        stop_jobs(stack, jobs or [], run_id)


@_command(SERVERS, "purge load-sales --before 2027-01-01")
def purge(
    job: Job,
    before: Annotated[str, typer.Option(help="A date, a time, or a length of time such as 90d.")],
    stack: Stack = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete one job's older history."""
    with _errors_shown():
        from .running import purge_job

        purge_job(stack, job, before, confirmed=yes)


@_command(SERVERS, 'disable load-sales --reason "disk full"')
def disable(
    jobs: Jobs, reason: Annotated[str, typer.Option(help="Shown by status and drift.")], stack: Stack = None
) -> None:
    """Put jobs on hold at once. The hold survives `pulumi up`."""
    with _errors_shown():
        from .holds import disable_jobs

        disable_jobs(stack, jobs, reason)


@_command(SERVERS, "enable load-sales")
def enable(
    jobs: Jobs,
    stack: Stack = None,
    hold: Annotated[
        str | None,
        typer.Option("--hold", "--reason", help="With several holds, the reason or number of the one to lift."),
    ] = None,
) -> None:
    """Lift a hold. Runs that were missed are not made up."""
    with _errors_shown():
        from .holds import enable_jobs

        enable_jobs(stack, jobs, hold)


@_command(SERVERS, "forget sql01.example.com:1433")
def forget(
    server: Annotated[str, typer.Argument(help="The server's address as errors give it, or its key.")],
    stack: Stack = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Let go of a server that is gone for good: take its jobs out of the stack's state."""
    with _errors_shown():
        from .forget import forget_server

        forget_server(stack, server, confirmed=yes)


@_command(SERVERS, "drift --all --markdown")
def drift(
    stack: Stack = None,
    every: Every = False,
    as_json: AsJson = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
) -> None:
    """Compare the files with the servers, and change nothing."""
    with _errors_shown():
        from .drift import show_drift

        show_drift(stack, every, as_json=as_json, as_markdown=markdown)


@_command(SERVERS, 'import --server main --match "ETL*"', "import")
def import_(
    stack: Stack = None,
    server: Annotated[str | None, typer.Option(help="A key of dbjobs:servers; optional with one.")] = None,
    match: Annotated[str, typer.Option(help="Only jobs whose names match this pattern.")] = "*",
    ssisdeploy: Annotated[
        Path | None, typer.Option(help="Convert SSISDeployTool's JSON files in this folder instead.", file_okay=False)
    ] = None,
    enforce_dependencies: Annotated[
        bool, typer.Option("--enforce-dependencies", help="With --ssisdeploy: write its dependencies as `after`.")
    ] = False,
    operator: Annotated[str | None, typer.Option(help="With --ssisdeploy: whom its jobs e-mail on failure.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write job files for jobs that exist already, ready to adopt. It exits with 1 if it left any out."""
    with _errors_shown():
        from .importing import import_jobs, import_ssisdeploy

        if ssisdeploy is None and not (enforce_dependencies or operator):
            import_jobs(stack, server, match, as_json=as_json)
        elif ssisdeploy is None or stack or server or match != "*" or as_json:
            raise DbJobsError("--enforce-dependencies and --operator go with --ssisdeploy, and no other option does")
        else:
            import_ssisdeploy(ssisdeploy, operator, enforce_dependencies=enforce_dependencies)


@_command(SERVERS, "doctor --self-test")
def doctor(
    stack: Stack = None,
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Also create, change and delete a disabled scratch job.")
    ] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Have the self-test try every kind of call, and run scratch jobs for real.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --full, write the server's answers, without secrets, hosts or logins."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the driver, connection, rights, scheduler and clock."""
    with _errors_shown():
        from .doctor import show_doctor

        show_doctor(stack, report, self_test=self_test, full=full, as_json=as_json)


@contextmanager
def _errors_shown() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (DbJobsError, OSError) as error:
        from .output import ERROR, complain

        complain(str(error))
        raise typer.Exit(ERROR) from None
