agents:
  own: {server: own, database: jobs2, location: westeurope, tags: {team: dba}}
credentials:
  runner: {server: own, username: runner, password: "${secret.key}"}
  visitor: {server: main, username: visitor, password: "${secret.key}"}
schedules:
  nightly: {every: day, at: "02:00"}
targetGroups:
  tenants:
    server: own
    credential: runner
    include: [{server: eu.database.windows.net}, {server: us.database.windows.net, pool: gold}]
    exclude: [{server: eu.database.windows.net, database: template}]
defaults: {server: main, targets: {name: shops}}
jobs:
  plain: {sql: "SELECT '${var.edition}'", schedule: nightly, description: "Größe,\nin two lines"}
  held: {sql: "SELECT '${var.edition}'", schedule: nightly}
  secret: {sql: "SELECT '${var.edition}', '${secret.key}'", schedule: {once: "2090-07-01 12:00"}}
  rich:
    server: own
    targets: tenants
    credential: runner
    schedule: {every: 2 weeks, days: mon, at: "03:00", start: 2027-01-04, end: 2090-01-01}
    steps:
      - {name: first, sql: SELECT 1, timeout: 2 hours, retries: 2}
      - {sql: SELECT 2, output: {server: s, database: d, table: t}}
  on-demand: {sql: SELECT 1, options: {ignoreChanges: [enabled]}}
  held-secret: {sql: "SELECT '${var.edition}', '${secret.key}'", schedule: {every: 10 minutes}}
  adopted: {steps: [{name: by hand, sql: SELECT 99, retries: 10}], adopt: true}
  empty: {steps: []}
