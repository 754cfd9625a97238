encryptionsalt: v1:AUvHrsd2QGY=:v1:KAoQemuWfvVqTOiM:/T5r0HjOrN2O686gUwgh7NlnyvV3/w==
config:
  dbjobs:environment: dev
  dbjobs:namePattern: v-{name}
  dbjobs:secrets:
    key:
      secure: v1:aC5YMTv+lRRoOjBw:5XEs7usSdbnicerJMy3yn9Btqa/eWw==
  dbjobs:servers:
    main:
      caFile: /stand-in/ca.pem
      database: FREEPDB1
      host: localhost
      passwordEnv: TEST_ORACLE_PASSWORD
      platform: oracle
      port: 65432
      user: deploy
  dbjobs:systemName: orders
  dbjobs:variables:
    edition: edition one
