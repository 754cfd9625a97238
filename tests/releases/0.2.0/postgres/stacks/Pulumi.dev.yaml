encryptionsalt: v1:Xt9JZc2qXNs=:v1:1RFNOgPJkPf0PvSL:AbFB7NxtUmV3k9Vs51MXm06mDLp5HA==
config:
  dbjobs:environment: dev
  dbjobs:namePattern: v-{name}
  dbjobs:secrets:
    key:
      secure: v1:gplsDaY+vhHFPdet:wnmI+TCJWB2dKo0LoquGO8bzXVcIgA==
  dbjobs:servers:
    main:
      caFile: /stand-in/ca.pem
      host: 127.0.0.1
      passwordEnv: TEST_POSTGRES_PASSWORD
      platform: postgres
      port: 65432
      user: postgres
  dbjobs:systemName: orders
  dbjobs:variables:
    edition: edition one
