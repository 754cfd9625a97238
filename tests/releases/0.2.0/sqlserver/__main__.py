import pulumi

from pulumi_dbjobs import sqlserver
from pulumi_dbjobs.program import deploy

deploy()

edition = pulumi.Config("dbjobs").require_object("variables")["edition"]
server = sqlserver.Server(
    "in-python",
    host="localhost",
    port=65432,
    user="sa",
    driver="/stand-in/driver.so",
    password=pulumi.Output.secret("stand-in-password"),
)
weekly = sqlserver.Schedule("v-weekly", server=server, every="week", days="sun", at="04:00")
sqlserver.Job("v-python", server=server, sql=f"SELECT '{edition}'", schedule=weekly, database="tempdb")
sqlserver.Job(
    "v-python-secret", server=server, sql=pulumi.Output.secret("SELECT 'MARKER'"), schedule=weekly, database="tempdb"
)
