encryptionsalt: v1:v69u6tgan9o=:v1:y/IO1IuhFw5UPwf9:E1U+fJEn01T77nqHhYDHbk9UjB0uzw==
config:
  dbjobs:environment: dev
  dbjobs:namePattern: v-{name}
  dbjobs:secrets:
    key:
      secure: v1:UkYt+2SW9BPFtc25:CVuhZgmdH+r67tiwYKJfJY9jwQQYxQ==
  dbjobs:servers:
    main:
      agent: /subscriptions/11111111-1111-1111-1111-111111111111/resourceGroups/shop/providers/Microsoft.Sql/servers/control/jobAgents/jobs
      platform: azure
      simulatorPort: 65432
    own:
      agent: /subscriptions/11111111-1111-1111-1111-111111111111/resourceGroups/shop/providers/Microsoft.Sql/servers/control/jobAgents/v-own
      platform: azure
      simulatorPort: 65432
  dbjobs:systemName: orders
  dbjobs:variables:
    edition: edition one
