"""Built-in functions and @@ variables."""

import uuid
from datetime import UTC, timedelta

from ...tds.datatypes import SqlType, Variant, from_utf16, to_utf16, value_bytes
from . import values
from .errors import SqlError
from .scope import Expression
from .values import INT, SID, SYSNAME

GLOBALS = {
    "@@ERROR": (INT, lambda session: session.last_error),
    "@@FETCH_STATUS": (INT, lambda session: session.fetch_status),
    "@@LOCK_TIMEOUT": (INT, lambda session: session.options.lock_timeout),
    "@@ROWCOUNT": (INT, lambda session: session.last_row_count),
    "@@SERVERNAME": (SYSNAME, lambda session: session.instance.name),
    "@@SPID": (values.SMALLINT, lambda session: session.id),
    "@@TEXTSIZE": (INT, lambda session: session.options.text_size),
    "@@TRANCOUNT": (INT, lambda session: session.transaction.depth),
    "@@VERSION": (SqlType("nvarchar", 300), lambda session: session.instance.version_text),
}
DATE_PARTS = {
    **{part.upper(): part for part in ("year", "month", "day", "hour", "minute", "second")},
    **dict.fromkeys(("TZOFFSET", "TZ"), "offset"),
}


def _caught(attribute):
    return lambda session: getattr(session.caught_errors[-1], attribute) if session.caught_errors else None


def _server_property(session, name):
    value = session.instance.server_property(name)
    return None if value is None else Variant(INT if isinstance(value, int) else SYSNAME, value)


def _is_member(session, role):
    return session.login.is_member(role, session.database, session.instance.collation)


def _has_permission(frame, name, kind, permission):
    session = frame.session
    if (name, kind) == (None, None):
        known = permission == "VIEW SERVER STATE" or session.instance.major_version >= 16
        return int(session.login.acts_as("VIEW SERVER STATE")) if known else None
    if (kind, permission) != ("OBJECT", "EXECUTE"):
        raise SqlError(50000, f"The simulator does not know the permission {permission} on {kind}.")
    return session.instance.may_execute(session.login, name, session.database)


def _database_property(session, database, name):
    value = session.instance.surroundings.updateability(database) if name.lower() == "updateability" else None
    return value and Variant(SYSNAME, value)


# Name: (result type, parameter types, how many are required, implementation)
SESSION_FUNCTIONS = {
    "APP_NAME": (SYSNAME, (), 0, lambda session: session.app_name),
    "DATABASEPROPERTYEX": (values.VARIANT, (SYSNAME, SYSNAME), 2, _database_property),
    "CURRENT_TIMEZONE_ID": (SqlType("nvarchar", 256), (), 0, lambda session: session.instance.windows_zone),
    "DB_ID": (
        values.SMALLINT,
        (SYSNAME,),
        0,
        lambda session, name=None: session.instance.database_id(session.database if name is None else name),
    ),
    "DB_NAME": (
        SYSNAME,
        (INT,),
        0,
        lambda session, number=None: session.database if number is None else session.instance.database_name(number),
    ),
    "ERROR_MESSAGE": (SqlType("nvarchar", 4000), (), 0, _caught("message")),
    "ERROR_NUMBER": (INT, (), 0, _caught("number")),
    "ERROR_SEVERITY": (INT, (), 0, _caught("severity")),
    "ERROR_STATE": (INT, (), 0, _caught("state")),
    "GETDATE": (values.DATETIME, (), 0, lambda session: values.to_datetime(session.instance.now())),
    "GETUTCDATE": (values.DATETIME, (), 0, lambda session: values.to_datetime(session.instance.now().astimezone(UTC))),
    "CONNECTIONPROPERTY": (
        values.VARIANT,
        (SYSNAME,),
        1,
        lambda session, name: Variant(SYSNAME, "127.0.0.1") if name == "local_net_address" else None,
    ),
    "SYS.FN_HADR_IS_PRIMARY_REPLICA": (
        values.BIT,
        (SYSNAME,),
        1,
        lambda session, name: session.instance.surroundings.is_primary_replica(session.login, name),
    ),
    "IS_MEMBER": (INT, (SYSNAME,), 1, _is_member),
    "IS_ROLEMEMBER": (INT, (SYSNAME,), 1, _is_member),
    "IS_SRVROLEMEMBER": (
        INT,
        (SYSNAME, SYSNAME),
        1,
        lambda session, role, name=None: (
            (login := session.login if name is None else session.instance.find_login(name))
            and login.has_server_role(role)
        ),
    ),
    "NEWID": (values.GUID, (), 0, lambda session: str(uuid.uuid4()).upper()),
    "SERVERPROPERTY": (values.VARIANT, (SYSNAME,), 1, _server_property),
    "SUSER_SID": (
        SID,
        (SYSNAME, INT),
        0,
        lambda session, name=None, _=0: session.login.sid if name is None else session.instance.sid_of(name),
    ),
    "SUSER_SNAME": (
        SYSNAME,
        (SID,),
        0,
        lambda session, sid=None: session.login.name if sid is None else session.instance.name_of(sid),
    ),
    "SYSDATETIME": (values.DATETIME2, (), 0, lambda session: session.instance.now().replace(tzinfo=None)),
    "SYSDATETIMEOFFSET": (values.DATETIMEOFFSET, (), 0, lambda session: session.instance.now()),
    "SYSUTCDATETIME": (
        values.DATETIME2,
        (),
        0,
        lambda session: (now := session.instance.now()).replace(tzinfo=None) - now.utcoffset(),
    ),
    "XACT_STATE": (values.SMALLINT, (), 0, lambda session: session.transaction.state),
}


def _slice(text, length, from_end):
    if length < 0:
        raise SqlError(536, "Invalid length parameter passed to the LEFT or RIGHT function.")
    return from_utf16(to_utf16(text)[-2 * length :]) if from_end and length else values.cut(text, length)


def _map_case(change):
    # The server maps one character to one: it never turns ß into SS.
    return lambda text: "".join(changed if len(changed := change(letter)) == 1 else letter for letter in text)


# Name: (result type, or None for that of the text; how many integers follow the text; implementation)
TEXT_FUNCTIONS = {
    "LEFT": (None, 1, lambda text, length: _slice(text, length, from_end=False)),
    "LEN": (INT, 0, lambda text: values.length_of(text.rstrip(" "))),
    "LOWER": (None, 0, _map_case(str.lower)),
    "LTRIM": (None, 0, lambda text: text.lstrip(" ")),
    "QUOTENAME": (SqlType("nvarchar", 258), 0, lambda text: f"[{text.replace(']', ']]')}]"),
    "RIGHT": (None, 1, lambda text, length: _slice(text, length, from_end=True)),
    "RTRIM": (None, 0, lambda text: text.rstrip(" ")),
    "UPPER": (None, 0, _map_case(str.upper)),
}


def unless_null(result_type, function, *arguments):
    """An expression that is NULL when any of its arguments is."""

    def evaluate(frame):
        found = [argument.evaluate(frame) for argument in arguments]
        return None if None in found else function(*found)

    return Expression(result_type, evaluate)


def compile_global(name):
    if name.upper() not in GLOBALS:
        raise SqlError(137, f'Must declare the scalar variable "{name}".', severity=15)
    sql_type, read = GLOBALS[name.upper()]
    return Expression(sql_type, lambda frame: read(frame.session))


def compile_call(scope, name, arguments):
    if name in SESSION_FUNCTIONS and (name != "CURRENT_TIMEZONE_ID" or scope.instance.names_its_time_zone):
        return _session_function(name, arguments)
    if name in TEXT_FUNCTIONS:
        return _text_function(name, arguments)
    if name == "ISNULL":
        _check_count(name, arguments, 2, 2)
        # Unlike COALESCE it takes the first argument's type, and cuts the second to fit.
        return _first_present(arguments[arguments[0].type == values.NULL].type, arguments)
    if name == "COALESCE":
        _check_count(name, arguments, 2, 254)
        return _first_present(values.common_type([argument.type for argument in arguments]), arguments)
    if name == "HAS_PERMS_BY_NAME":
        _check_count(name, arguments, 3, 3)
        return Expression(INT, lambda frame: _has_permission(frame, *(each.evaluate(frame) for each in arguments)))
    if name == "DATALENGTH":
        _check_count(name, arguments, 1, 1)
        return unless_null(INT, lambda value: len(value_bytes(arguments[0].type.name, value)), *arguments)
    if name == "NCHAR":
        _check_count(name, arguments, 1, 1)
        code = arguments[0].converted(INT)
        return unless_null(SqlType("nchar", 1), lambda number: chr(number) if 0 <= number <= 0xFFFF else None, code)
    if name == "DATEADD" and arguments[0].evaluate(None) == "SECOND":
        _check_count(name, arguments, 3, 3)
        count, moment = arguments[1].converted(INT), arguments[2].converted(values.DATETIME)
        return unless_null(values.DATETIME, lambda count, moment: moment + timedelta(seconds=count), count, moment)
    if name == "DATEPART":
        _check_count(name, arguments, 2, 2)
        return _date_part(arguments[0].evaluate(None), arguments[1])
    raise SqlError(195, f"'{name}' is not a recognized built-in function name.", severity=15)


def _check_count(name, arguments, least, most):
    if not least <= len(arguments) <= most:
        raise SqlError(174, f"The {name} function requires {least} to {most} argument(s).", severity=15)


def _session_function(name, arguments):
    result_type, parameter_types, required, function = SESSION_FUNCTIONS[name]
    _check_count(name, arguments, required, len(parameter_types))
    converted = [argument.converted(sql_type) for argument, sql_type in zip(arguments, parameter_types, strict=False)]
    return unless_null(result_type, function, Expression(values.NULL, lambda frame: frame.session), *converted)


def _text_function(name, arguments):
    result_type, integers, function = TEXT_FUNCTIONS[name]
    _check_count(name, arguments, 1 + integers, 1 + integers)
    text, *numbers = arguments
    if values.family(text.type) in ("legacy text", "variant"):
        raise SqlError(8116, f"Argument data type {text.type.name} is invalid for argument 1 of {name} function.")
    if values.family(text.type) != "string":
        text = text.converted(SqlType("varchar", 40))
    varying = SqlType({"char": "varchar", "nchar": "nvarchar"}.get(text.type.name, text.type.name), text.type.length)
    return unless_null(result_type or varying, function, text, *(number.converted(INT) for number in numbers))


def _first_present(result_type, arguments):
    choices = [argument.converted(result_type).evaluate for argument in arguments]
    return Expression(
        result_type, lambda frame: next((value for choice in choices if (value := choice(frame)) is not None), None)
    )


def _date_part(part, moment):
    if part not in DATE_PARTS:
        raise SqlError(155, f"'{part}' is not a recognized datepart option.", severity=15)
    if DATE_PARTS[part] != "offset":
        return unless_null(INT, lambda value: getattr(value, DATE_PARTS[part]), moment.converted(values.DATETIME2))
    if moment.type.name in ("date", "datetime"):
        raise SqlError(9810, f"The datepart tzoffset is not supported for data type {moment.type.name}.")
    moment = moment.converted(values.DATETIMEOFFSET)
    return unless_null(INT, lambda value: value.utcoffset() // timedelta(minutes=1), moment)
