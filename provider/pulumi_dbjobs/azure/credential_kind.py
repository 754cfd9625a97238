"""A credential's place in the life cycle. Azure never gives its password back."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ..core.errors import DbJobsError
from ..core.mark import Mark
from ..core.platform import Expected, Fields, Found, Tracked, Tracking
from .catalog import ChildKind, all_steps, ids_of
from .client import Client
from .limits import NOT_IN_REFERENCE, checked_name
from .receipts import receipt_name, receipts_of
from .server import Server
from .specs import Credential, CredentialDefinition
from .wire import read_members


class CredentialKind(ChildKind[CredentialDefinition, Fields]):
    definition = CredentialDefinition
    collection = "job_credentials"
    tracking = Tracking.NAME
    secret_fields = ("password",)

    def define(self, spec: Credential, server: Server, stack: str) -> CredentialDefinition:
        name = checked_name(spec.server_name, NOT_IN_REFERENCE, "name")
        return CredentialDefinition(name=name, username=spec.username, password=spec.password)

    def found(self, client: Client, resource: Fields) -> Found[Fields]:
        stacks = [receipt.rpartition("-")[2] for receipt in receipts_of(client, resource["name"])]
        return replace(super().found(client, resource), stack_digest=stacks[0] if len(stacks) == 1 else None)

    def observe(self, found: Found[Fields], expected: Expected[CredentialDefinition]) -> CredentialDefinition:
        # One that we did not write is never identical: overwriting its password could stop other people's jobs.
        password = expected.definition.password if expected.tracked.ids or found.stack_digest else ""
        username = found.native["properties"]["username"]
        return CredentialDefinition(name=expected.definition.name, username=username, password=password)

    def write(
        self,
        client: Client,
        catalog: object,
        existing: Found[Fields] | None,
        desired: Expected[CredentialDefinition],
        mark: Mark | None,
    ) -> Tracked:
        name, login = desired.definition.name, desired.definition.model_dump(exclude={"name"})
        if existing:
            client.put(self.collection, name, properties=login)
        if mark and not (existing and desired.tracked.ids):
            _leave_receipt(client, name, mark.stack)
        if not existing:
            self._create(client, name, login)
        return Tracked(desired.tracked.token, ids_of(name))

    def _create(self, client: Client, name: str, login: Fields) -> None:
        try:
            client.put(self.collection, name, properties=login)
        except DbJobsError:
            # A receipt for nothing would let us overwrite a namesake that someone makes later.
            with suppress(DbJobsError):
                if not client.get(self.collection, name):
                    _drop_receipts(client, receipts_of(client, name))
            raise

    def remove(self, client: Client, existing: Found[Fields], last: Expected[CredentialDefinition]) -> str | None:
        # Azure would probably let it go, and the next run would fail.
        for user, credential in _uses(client):
            if credential and credential.casefold() == existing.name.casefold():
                return f"{user} uses it"
        _drop_receipts(client, receipts_of(client, existing.name))
        client.delete(self.collection, existing.name)
        return None

    def remove_remains(self, client: Client, last: Expected[CredentialDefinition]) -> None:
        _drop_receipts(client, receipts_of(client, last.definition.name))


def _leave_receipt(client: Client, credential: str, stack: str) -> None:
    ours, present = receipt_name(credential, stack), receipts_of(client, credential)
    if ours not in present:
        client.put("job_target_groups", ours, properties={"members": []})
    _drop_receipts(client, [receipt for receipt in present if receipt != ours])


def _drop_receipts(client: Client, receipts: list[str]) -> None:
    for receipt in receipts:
        client.delete("job_target_groups", receipt)


def _uses(client: Client) -> Iterator[tuple[str, str | None]]:
    for group in client.all("job_target_groups"):
        yield from ((f"the target group '{group['name']}'", member.credential) for member in read_members(group))
    for job, step in all_steps(client):
        yield from ((f"the job '{job}'", credential) for credential in step.credentials)
