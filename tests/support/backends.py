from tests.support.ase_backend import AseBackend, OtherEncodingBackend
from tests.support.azure_backend import AzureBackend
from tests.support.oracle_backend import OracleBackend
from tests.support.postgres_backend import CurrentPostgresBackend, PostgresBackend
from tests.support.sqlserver_backend import FreeTdsBackend, SqlServerBackend

BACKENDS = {
    "postgres": PostgresBackend,
    "postgres-current": CurrentPostgresBackend,
    "sqlserver": SqlServerBackend,
    "sqlserver-freetds": FreeTdsBackend,
    "azure": AzureBackend,
    "oracle": OracleBackend,
    "ase": AseBackend,
    "ase-other-encoding": OtherEncodingBackend,
}
ONE_PER_PLATFORM = [name for name, backend in BACKENDS.items() if name == backend.platform]
