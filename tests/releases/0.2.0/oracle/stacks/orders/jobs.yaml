schedules:
  nightly: {every: day, at: "02:00"}
  holidays: {calendar: "FREQ=YEARLY;BYDATE=0101,1225"}
  mondays: {every: week, days: mon, at: "12:30"}
credentials:
  runner: {username: oracle, password: "${secret.key}"}
destinations:
  far: {agent: host1, connect: far.example.com}
targetGroups:
  branches: {members: [{destination: far, credential: runner}]}
programs:
  rate: {procedure: invoicing.rate}
  report: {procedure: invoicing.report, arguments: [{name: region, default: ALL}]}
  limited: {sql: load(9);, maxRuns: 3, maxFailures: 2, maxRunDuration: 1 hour, scheduleLimit: 2 days}
chains:
  invoicing:
    steps: [{name: rate, program: rate}, {name: report, program: report, after: rate}]
  ruled:
    steps: [{name: rate, program: rate, pauseBefore: true}]
    rules: [{condition: "TRUE", action: START rate}, {name: v_last, condition: rate COMPLETED, action: END}]
jobClasses:
  batches: {logging: full, logHistory: 30}
windows:
  night: {schedule: {every: day, at: "22:00", start: 2090-01-01}, duration: 4 hours}
windowGroups:
  quiet: {windows: [night]}
jobs:
  plain: {sql: "load('${var.edition}');", schedule: nightly, description: "Größe,\nin two lines"}
  held: {sql: "load('${var.edition}');", schedule: nightly}
  secret: {sql: "load('${var.edition}', '${secret.key}');", schedule: {every: day, at: "01:30", timezone: Europe/Berlin}}
  adopted: {sql: by_hand(99);, schedule: {every: day, at: "05:00"}, adopt: true}
  rich:
    steps: [{sql: "load('${var.edition}');"}, {sql: load(2);}]
    schedule: {calendar: "FREQ=DAILY;BYHOUR=6;EXCLUDE=holidays"}
    jobClass: batches
    maxFailures: 2
    maxRunDuration: 90 minutes
    events: [failed, broken]
    notify: dba@example.com
  chained: {chain: invoicing, windowGroup: quiet}
  north: {program: report, arguments: {region: NORTH}, schedule: {once: "2090-07-01 12:00"}}
  everywhere: {procedure: sales.load, arguments: [3], targets: branches, options: {ignoreChanges: [enabled]}}
  light: {program: rate, style: lightweight, schedule: nightly, description: "Kept in a note"}
  held-light: {program: report, arguments: ["${secret.key}"], style: lightweight, schedule: nightly}
  adopted-light: {program: {existing: by_hand}, style: lightweight, schedule: {every: day, at: "05:00"}, adopt: true}
  counted: {sql: "load('${var.edition}');", schedule: nightly, autoDrop: true, maxRuns: 5}
  held-counted: {sql: "load('${var.edition}');", schedule: {every: day, at: "04:00"}, autoDrop: true, maxRuns: 5}
  ending: {sql: load(3);, schedule: {every: day, at: "04:00", end: 2090-01-01}, autoDrop: true}
  ended: {sql: load(4);, schedule: {once: "2020-07-01 12:00"}, autoDrop: true}
  borrowing: {sql: load(5);, existingSchedule: on_arrival, autoDrop: true}
  queued: {procedure: sales.load, onEvent: {queue: arrivals, agent: a}, parallelInstances: true}
  watching: {procedure: sales.load, onEvent: {fileWatcher: inbox, condition: 1 = 1, end: 2090-01-01}}
  expression: {sql: load(6);, repeatExpression: {expression: TRUNC(SYSDATE) + 2, start: 2090-01-01}}
  older:
    sql: load(7);
    schedule: {every: day, at: "04:00"}
    weight: 2
    restartable: true
    nlsEnv: NLS_LANGUAGE='GERMAN'
    notify: {to: [a@example.com, b@example.com], on: failed, subject: "%job_name%"}
  several: {sql: load(8);, schedule: [nightly, mondays]}
  script: {type: externalScript, sql: exit 0, credential: runner, window: night}
