schedules:
  nightly: {every: day, at: "02:00"}
targetGroups:
  shops: {databases: [shop_eu, shop_us]}
jobs:
  plain: {sql: "SELECT '${var.edition}'", schedule: nightly, description: "Größe,\nin two lines"}
  held: {sql: "SELECT '${var.edition}'", schedule: nightly}
  secret: {sql: "SELECT '${var.edition}', '${secret.key}'", schedule: nightly}
  adopted: {sql: SELECT 99, schedule: {cron: 0 5 * * *}, adopt: true}
  rich:
    owner: reporter
    targets: shops
    lineEndings: crlf
    steps: [{name: first, sql: "SELECT 1,\n2"}, {sql: "SELECT '${var.edition}'"}]
    schedule: [{every: day, at: ["07:00", "12:30"]}, {every: week, days: mon, at: "03:00", enabled: false}]
  off: {sql: SELECT 1, database: shop_eu, enabled: false, schedule: {on: start}, options: {ignoreChanges: [enabled]}}
  held-everywhere:
    sql: "SELECT '${var.edition}', '${secret.key}'"
    targets: shops
    schedule: {every: day, at: ["07:00", "12:30"]}
  tidy-reporter:
    name: tidy [dbjobs as reporter]
    owner: reporter
    sql: SELECT 97
    schedule: {cron: 0 6 * * *}
    adopt: true
  tidy: {sql: SELECT 97, schedule: {cron: 0 6 * * *}, adopt: true}
  filed: {file: filed.sql, schedule: nightly, renamedFrom: former, variables: {table: orders}}
