encryptionsalt: v1:qjha9hwLEjE=:v1:xXXOqTiuTm7juRGN:Zum2mIe8OnlLOn8i6sWY/dLl51XOTg==
config:
  dbjobs:environment: dev
  dbjobs:namePattern: v-{name}
  dbjobs:secrets:
    key:
      secure: v1:xTKVVdLfRXWFkBKO:qb7hyxqEP9GIf10QfrCBdbWQnrr+pA==
  dbjobs:servers:
    main:
      driver: FreeTDS
      host: 127.0.0.1
      passwordEnv: TEST_ASE_PASSWORD
      platform: ase
      port: 65432
      tls: 'off'
      user: deploy
  dbjobs:systemName: orders
  dbjobs:variables:
    edition: edition one
