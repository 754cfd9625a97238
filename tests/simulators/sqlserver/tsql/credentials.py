"""CREATE, ALTER and DROP CREDENTIAL; CREATE and DROP LOGIN."""

from .errors import SqlError


def change(verb, name, identity, secret, frame):
    session = frame.session
    if not session.login.is_sysadmin:
        raise SqlError(15247, "User does not have permission to perform this action.")
    session.transaction.require_writable()
    session.transaction.lock_msdb()
    msdb = session.instance.msdb
    row, now = msdb.credentials.first(name=name), msdb.now()
    settings = {"credential_identity": identity, "secret": secret, "modify_date": now}
    if verb == "CREATE":
        if row:
            raise SqlError(15530, f'The credential with name "{name}" already exists.')
        msdb.credentials.insert(name=name, create_date=now, **settings)
    elif row is None:
        raise SqlError(15151, f"Cannot {verb.lower()} the credential '{name}', because it does not exist.")
    elif verb == "ALTER":
        msdb.credentials.update(row, **settings)
    else:
        msdb.credentials.delete([row])


def change_login(name, password, frame):
    """Drops it if there is no password."""
    instance = frame.session.instance
    if not frame.session.login.is_sysadmin:
        raise SqlError(15247, "User does not have permission to perform this action.")
    if password is not None:
        instance.add_login(name, password, ())
    elif instance.msdb.sysjobs.find(owner_sid=instance.sid_of(name)):
        raise SqlError(15170, "This login is the owner of a job.")
    else:
        instance.drop_login(name)
