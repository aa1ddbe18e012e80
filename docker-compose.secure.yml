# Opens the broker to the lab network, with TLS and an account for each role. See docs/security.md.

x-node: &node
  tmpfs: [/project/broker] # hides the other accounts' passwords, which lie in the project's folder

x-login: &login
  QUIETLOOP_BROKER: mqtts://broker:8883
  QUIETLOOP_CA_FILE: /run/secrets/ca.crt
  QUIETLOOP_PASSWORD_FILE: /run/secrets/password

services:
  plant:
    <<: *node
    environment: { <<: *login, QUIETLOOP_USERNAME: plant }
    secrets: [ca.crt, { source: plant, target: password }]

  sensor:
    <<: *node
    environment: { <<: *login, QUIETLOOP_USERNAME: sensor }
    secrets: [ca.crt, { source: sensor, target: password }]

  controller:
    <<: *node
    environment: { <<: *login, QUIETLOOP_USERNAME: controller }
    secrets: [ca.crt, { source: controller, target: password }]

  actuator:
    <<: *node
    environment: { <<: *login, QUIETLOOP_USERNAME: actuator }
    secrets: [ca.crt, { source: actuator, target: password }]

  network:
    <<: *node
    environment: { <<: *login, QUIETLOOP_USERNAME: network }
    secrets: [ca.crt, { source: network, target: password }]

  recorder:
    <<: *node
    environment: { <<: *login, QUIETLOOP_USERNAME: recorder }
    secrets: [ca.crt, { source: recorder, target: password }]

  broker:
    ports: ["${QUIETLOOP_MQTTS_ADDRESS:-0.0.0.0:8883}:8883"]
    volumes: ["./broker/secure.conf:/mosquitto/config/mosquitto.conf:ro"]
    secrets: [broker.crt, broker.key, passwords, acl]
    # Mosquitto wants these files to be its own and private, so it gets copies, in memory.
    tmpfs: ["/private:mode=700,uid=1883"]
    command: [sh, -ec, "cd /private; umask 077; cp /run/secrets/* .; exec mosquitto -c /mosquitto/config/mosquitto.conf"]
    healthcheck:
      test: [CMD-SHELL, "netstat -ltn | grep -q :8883"]

secrets:
  acl: { file: ./broker/acl }
  ca.crt: { file: ./broker/secrets/ca.crt }
  broker.crt: { file: ./broker/secrets/broker.crt }
  broker.key: { file: ./broker/secrets/broker.key }
  passwords: { file: ./broker/secrets/passwords }
  plant: { file: ./broker/secrets/plant.password }
  sensor: { file: ./broker/secrets/sensor.password }
  controller: { file: ./broker/secrets/controller.password }
  actuator: { file: ./broker/secrets/actuator.password }
  network: { file: ./broker/secrets/network.password }
  recorder: { file: ./broker/secrets/recorder.password }
