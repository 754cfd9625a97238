"""`dbjobs forget`."""

from contextlib import closing, suppress
from pathlib import Path

from ..core.errors import DbJobsError
from ..estate.forgetting import Forgetting, forget, plan_forgetting
from ..stackfiles.project import Project
from .output import agrees, complain, counted, show
from .selection import chosen_stacks


def forget_server(stack: str | None, server: str, *, confirmed: bool) -> None:
    project = Project.around(Path.cwd())
    (stack,) = chosen_stacks(project, stack)
    forgetting = plan_forgetting(project, stack, server)
    what = f"{counted(len(forgetting.resources), 'resource')} of {stack} on {forgetting.address}"
    show(f"{what}:", *(f"  {name}" for name in forgetting.resources))
    if _answers(forgetting):
        complain(f"{forgetting.address} still answers, and its jobs will keep running there", "warning")
    if not confirmed and not agrees("Is that server gone for good?"):
        raise DbJobsError("nothing was forgotten; answer yes, or add --yes")
    forget(project, stack, forgetting)
    show(f"Forgot {what}. Remove its server entry or give that the new address, and run `pulumi up`.")


def _answers(forgetting: Forgetting) -> bool:
    if session := forgetting.session:
        with closing(session), suppress(DbJobsError):
            session.attempt(lambda client: session.platform.kind("Job").fetch(client, None))
            return True
    return False
