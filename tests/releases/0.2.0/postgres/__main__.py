import pulumi

from pulumi_dbjobs import postgres
from pulumi_dbjobs.program import deploy

deploy()

edition = pulumi.Config("dbjobs").require_object("variables")["edition"]
server = postgres.Server(
    "in-python",
    host="127.0.0.1",
    port=65432,
    user="postgres",
    ca_file="/stand-in/ca.pem",
    password=pulumi.Output.secret("stand-in-password"),
)
weekly = postgres.Schedule("v-weekly", server=server, every="week", days="sun", at="04:00")
postgres.Job("v-python", server=server, sql=f"SELECT '{edition}'", schedule=weekly)
postgres.Job("v-python-secret", server=server, sql=pulumi.Output.secret("SELECT 'MARKER'"), schedule=weekly)
postgres.Job("nameless", name="unnamed-1", server=server, sql="SELECT 98", schedule={"cron": "0 4 * * *"}, adopt=True)
