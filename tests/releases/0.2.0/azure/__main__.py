import pulumi

from pulumi_dbjobs import azure
from pulumi_dbjobs.program import deploy

deploy()

edition = pulumi.Config("dbjobs").require_object("variables")["edition"]
server = azure.Server(
    "in-python",
    agent="/subscriptions/11111111-1111-1111-1111-111111111111/resourceGroups/shop/providers/Microsoft.Sql/servers/control/jobAgents/jobs",
    simulator_port=65432,
)
weekly = azure.Schedule("v-weekly", server=server, every="week", days="sun", at="04:00")
azure.Job("v-python", server=server, sql=f"SELECT '{edition}'", schedule=weekly, targets={"name": "shops"})
azure.Job(
    "v-python-secret",
    server=server,
    sql=pulumi.Output.secret("SELECT 'MARKER'"),
    schedule=weekly,
    targets={"name": "shops"},
)
