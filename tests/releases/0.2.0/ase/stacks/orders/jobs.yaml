schedules:
  nightly: {every: day, at: ["02:00", "03:20"]}
  weekend: {every: week, days: sat, at: "09:00"}
  found:
    adopt: true
    every: 3 days
    at: "22:00"
    start: 2020-01-01
    native: repeats=3day,starttime=22:00,endtime=23:00,startdate=20200101
targetGroups:
  branches: {servers: [EAST, WEST]}
jobs:
  plain: {sql: "select '${var.edition}'", schedule: nightly, description: "Größe,\nin two lines"}
  held: {sql: "select '${var.edition}'", schedule: nightly}
  secret: {sql: "select '${var.edition}', '${secret.key}'", schedule: {every: 10 minutes, between: "22:00-02:00"}}
  rich:
    sql: "select '${var.edition}'"
    database: orders
    timeout: 2 hours
    targets: branches
    schedule:
      - {name: closing, every: month, days: [1, last], at: "18:00", end: 2090-01-01}
      - {every: week, days: mon, at: "03:00", enabled: false}
  on-demand: {sql: select 1, options: {ignoreChanges: [enabled]}}
  held-everywhere:
    sql: "select '${var.edition}', '${secret.key}'"
    targets: branches
    schedule: [{every: day, at: "23:59"}, {every: 2 hours}]
  adopted:
    adopt: true
    sql: select 99
    timeout: 2 hours
    scheduledJobs: [{name: v-adopted run, schedule: found, server: EAST, timeout: 5 minutes}]
  listed:
    sql: "select '${var.edition}'"
    properties: shared
    scheduledJobs: [{name: v-listed run, schedule: weekend}]
  off: {sql: select 1, schedule: weekend, enabled: false}
