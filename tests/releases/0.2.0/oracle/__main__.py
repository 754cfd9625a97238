import pulumi

from pulumi_dbjobs import oracle
from pulumi_dbjobs.program import deploy

deploy()

edition = pulumi.Config("dbjobs").require_object("variables")["edition"]
server = oracle.Server(
    "in-python",
    host="localhost",
    port=65432,
    database="FREEPDB1",
    user="deploy",
    ca_file="/stand-in/ca.pem",
    password=pulumi.Output.secret("stand-in-password"),
)
weekly = oracle.Schedule("v-weekly", server=server, every="week", days="sun", at="04:00")
oracle.Job("v-python", server=server, sql=f"load('{edition}');", schedule=weekly)
oracle.Job("v-python-secret", server=server, sql=pulumi.Output.secret("load('MARKER');"), schedule=weekly)
