import pulumi

from pulumi_dbjobs import ase
from pulumi_dbjobs.program import deploy

deploy()

edition = pulumi.Config("dbjobs").require_object("variables")["edition"]
server = ase.Server(
    "in-python",
    host="127.0.0.1",
    port=65432,
    user="deploy",
    driver="FreeTDS",
    tls="off",
    password=pulumi.Output.secret("stand-in-password"),
)
weekly = ase.Schedule("v-weekly", server=server, every="week", days="sun", at="04:00")
ase.Job("v-python", server=server, sql=f"SELECT '{edition}'", schedule=weekly)
ase.Job("v-python-secret", server=server, sql=pulumi.Output.secret("SELECT 'MARKER'"), schedule=weekly)
