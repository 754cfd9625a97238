"""Builds one transactional T-SQL batch. Users' text travels as parameters, never in the batch itself."""

from dataclasses import dataclass

from ..core.errors import DbJobsError

CHANGED_MEANWHILE = 50001
MAX_PARAMETERS = 2090
LOCK = "msdb.sys.sp_getapplock @Resource = N'pulumi-dbjobs', @LockMode = 'Exclusive', @LockOwner = 'Transaction'"
LOCKED = "WITH (UPDLOCK, HOLDLOCK)"
"""Keeps other writers off the rows that a query finds, until the batch ends. It takes no right beyond SELECT."""

# msdb's procedures refuse with RAISERROR, which XACT_ABORT ignores, and sometimes with a return code alone.
_FRAME = """SET NOCOUNT ON; SET XACT_ABORT ON;
DECLARE @rc int, @doing int = 0, @job uniqueidentifier, @schedule int, @text nvarchar(max), @found nvarchar(2048);
BEGIN TRY
BEGIN TRANSACTION;
EXEC @rc = {lock};
IF @rc < 0 THROW {changed_meanwhile}, N'Another deployment is writing to this server.', 1;
{statements}
{ending} TRANSACTION;
END TRY
BEGIN CATCH
IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION;
SELECT @doing AS failed_at, ERROR_NUMBER() AS number, ERROR_MESSAGE() AS message;
{reminders}END CATCH;"""
_WITHOUT_TRANSACTION = """SET NOCOUNT ON; SET XACT_ABORT OFF;
DECLARE @rc int, @doing int = 0;
BEGIN TRY
{statements}
END TRY
BEGIN CATCH
SELECT @doing AS failed_at, ERROR_NUMBER() AS number, ERROR_MESSAGE() AS message;
END CATCH;"""


@dataclass(frozen=True)
class Variable:
    sql: str

    @property
    def output(self) -> "Variable":
        return Variable(f"{self.sql} OUTPUT")


@dataclass(frozen=True)
class Lookup:
    """Text that only the server knows."""

    sql: str
    parameters: tuple[str, ...] = ()
    missing: str | None = None
    """The error, if it can be NULL."""


@dataclass(frozen=True)
class Composed:
    """An argument that the server puts together. A call can have one."""

    pieces: tuple[str | Lookup, ...]


JOB = Variable("@job")
SCHEDULE = Variable("@schedule")

Argument = str | int | Variable | Composed | None


class Batch:
    def __init__(self, *, commit: bool = True, atomic: bool = True) -> None:
        self.atomic = atomic
        self._parameters: list[str] = []
        self._reminders: dict[str, tuple[str, ...]] = {}
        self.activities = [""]
        self.calls: list[tuple[str, dict[str, Argument]]] = []
        self._statements: list[str] = []
        self._commit = commit

    def doing(self, activity: str) -> None:
        """Names what the next statements are for, should one fail."""
        self._statements.append(f"SET @doing = {len(self.activities)};")
        self.activities.append(activity)

    def add(self, sql: str, *parameters: str) -> None:
        self._statements.append(sql)
        self._parameters += parameters
        if len(self._parameters) > MAX_PARAMETERS:
            raise DbJobsError("it is too large for one transaction; split its steps between two jobs")

    def give_up_if(self, condition: str, *parameters: str) -> None:
        """For a sign that what we read is out of date. The caller then reads again."""
        self.add(f"IF {condition} THROW {CHANGED_MEANWHILE}, N'Someone else is changing it.', 1;", *parameters)

    def call(self, procedure: str, **arguments: Argument) -> None:
        """Arguments that are None are left out."""
        self.calls.append((procedure, arguments))
        given = {
            name: self._compose(value) if isinstance(value, Composed) else value
            for name, value in arguments.items()
            if value is not None
        }
        assignments = ", ".join(f"@{name} = {_placeholder(value)}" for name, value in given.items())
        self.add(
            f"EXEC @rc = msdb.dbo.{procedure} {assignments};\nIF @rc <> 0 THROW 50000, N'{procedure} refused.', 1;",
            *(value for value in given.values() if isinstance(value, str) and value),
        )

    def remind_agent(self, call: str, *parameters: str) -> None:
        """Give this ahead of a removal: Agent hears of one at once, and perhaps not of its rollback.

        `call` changes nothing, and has Agent read the object again. It is made if the batch fails from here on.
        """
        self.doing(self.activities[-1])
        if not any(f"{call};" in each for each in self._reminders):
            attempt = f"BEGIN TRY EXEC msdb.dbo.{call}; END TRY BEGIN CATCH END CATCH;"
            self._reminders[f"IF @doing >= {len(self.activities) - 1} {attempt}\n"] = parameters

    def _compose(self, text: Composed) -> Variable:
        self.add("SET @text = N'';")
        for piece in text.pieces:
            if isinstance(piece, str):
                self.add("SET @text += ?;", piece)
                continue
            self.add(f"SET @found = {piece.sql};", *piece.parameters)
            if piece.missing:
                # THROW reads a percent sign as a format.
                self.add(
                    "IF @found IS NULL BEGIN SET @found = ?; THROW 50000, @found, 1; END;",
                    piece.missing.replace("%", "%%"),
                )
            self.add("SET @text += @found;")
        return Variable("@text")

    @property
    def parameters(self) -> list[str]:
        return [*self._parameters, *(value for values in self._reminders.values() for value in values)]

    @property
    def sql(self) -> str:
        return (_FRAME if self.atomic else _WITHOUT_TRANSACTION).format(
            lock=LOCK,
            changed_meanwhile=CHANGED_MEANWHILE,
            statements="\n".join(self._statements),
            reminders="".join(self._reminders),
            ending="COMMIT" if self._commit else "ROLLBACK",
        )


def _placeholder(value: str | int | Variable) -> str:
    if isinstance(value, Variable):
        return value.sql
    if isinstance(value, str):
        # Empty text clears a setting and NULL keeps it, and some drivers confuse the two.
        return "?" if value else "N''"
    return str(int(value))
