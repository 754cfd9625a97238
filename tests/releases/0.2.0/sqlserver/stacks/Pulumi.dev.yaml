encryptionsalt: v1:qqBzbeDXEUU=:v1:94KXxcpLeWQ+EECq:l+lUL6WRGqv1oeUI38p+vRVAhiwIEA==
config:
  dbjobs:environment: dev
  dbjobs:namePattern: v-{name}
  dbjobs:secrets:
    key:
      secure: v1:OD7rwo1/BdglSPwh:lPq8e/cv48AAYxhGQbkZcX4EMsF32w==
  dbjobs:servers:
    main:
      driver: /stand-in/driver.so
      host: localhost
      passwordEnv: TEST_SQLSERVER_PASSWORD
      platform: sqlserver
      port: 65432
      user: sa
  dbjobs:systemName: orders
  dbjobs:variables:
    edition: edition one
