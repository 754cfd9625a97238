defaults: {database: tempdb}
schedules:
  nightly: {every: day, at: ["02:00", "03:20"]}
  found: {every: day, at: "04:00", adopt: true}
targetGroups:
  branches: {servers: [EAST, WEST]}
operators:
  dba: {email: dba@example.com, pager: pager@example.com, pagerDays: [sat, sun]}
proxies:
  etl: {identity: CORP\etl, password: "${secret.key}", subsystems: [CmdExec, SSIS]}
alerts:
  log-full: {error: 9002, notify: dba, job: plain, delay: 5 minutes}
  severe: {severity: 20, containing: disk, notify: {operator: dba, by: [email, page]}, enabled: false}
jobs:
  plain: {sql: "SELECT '${var.edition}'", schedule: nightly, description: "Größe,\nin two lines", notify: dba}
  held: {sql: "SELECT '${var.edition}'", schedule: nightly}
  secret: {sql: "SELECT '${var.edition}', '${secret.key}'", schedule: {every: 10 minutes, between: "12:00-14:00"}}
  adopted:
    steps: [{name: by hand, sql: SELECT 99, database: master}]
    schedule: {every: day, at: "05:00", name: by hand}
    adopt: true
  rich:
    owner: sa
    category: Nightly loads
    lineEndings: crlf
    steps:
      - {name: first, sql: "SELECT '${var.edition}',\n2", retries: 2, retryDelay: 5 minutes, onFailure: package}
      - {name: copy, subsystem: CmdExec, command: dir, proxy: etl, outputFile: 'D:\logs\job.txt'}
      - {name: package, proxy: etl, ssis: {folder: Sales, project: Nightly, package: Main, parameters: {Region: north}}}
    schedule:
      - {every: 3 months, days: 6, at: "09:00", start: 2027-04-06, end: 2090-12-31}
      - {every: month, days: last weekday, at: "17:30", enabled: false}
  started: {sql: "SELECT '${var.edition}'", after: [plain, rich]}
  waiting: {sql: SELECT 1, after: plain, waitFor: 2 hours, schedule: {every: day, at: "06:00"}}
  replica: {sql: SELECT 1, primaryOnly: Warehouse, options: {ignoreChanges: [enabled]}}
  everywhere: {sql: SELECT 1, targets: branches, enabled: false, schedule: {once: "2090-07-01 12:00"}}
  held-started: {sql: "SELECT '${var.edition}', '${secret.key}'", after: [plain, {external: v-adopted}]}
  held-wordy:
    sql: "SELECT '${var.edition}'"
    schedule: [found, {on: start}, {on: idle}]
    description: &wordy >-
      Longer than leaves room for the mark. Longer than leaves room for the mark. Longer than leaves room.
      Longer than leaves room for the mark. Longer than leaves room for the mark. Longer than leaves room.
      Longer than leaves room for the mark. Longer than leaves room for the mark. Longer than leaves room.
      Longer than leaves room for the mark. Longer than leaves room for the mark. Longer than leaves room.
      Longer than leaves room for the mark. Longer than leaves room for the mark. Longer than leaves room.
  wordy:
    description: *wordy
    primaryOnly: Warehouse
    after: plain
    schedule: nightly
    startStep: second
    notify: {email: dba, page: {operator: dba, when: always}, eventLog: failure}
    steps:
      - {name: first, empty: true, onSuccess: succeed}
      - {name: second, sql: "SELECT '${var.edition}'", logToTable: append, outputInHistory: true, onSuccess: first}
      - {name: shell, subsystem: CmdExec, command: dir, successCode: 1, otherFlags: 64, onSuccess: past the end}
  empty: {steps: []}
