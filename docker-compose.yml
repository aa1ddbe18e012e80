# A live loop, with its dashboard at http://localhost:3000. docs/monitoring.md lists the variables.

x-service: &service
  restart: on-failure:20 # each start of the plant makes a record, so their number needs a limit
  stop_grace_period: 5s
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  # The name of a stopped service is never asked of the lab's DNS, and is tried again within a second.
  dns: 127.0.0.1
  dns_opt: ["timeout:1", "attempts:1"]
  logging:
    driver: json-file
    options: { max-size: 5m, max-file: "2" }

x-check: &check
  interval: 5s
  timeout: 5s
  start_period: 60s

x-node: &node
  <<: *service
  image: ${QUIETLOOP_IMAGE:-quietloop:local}
  pull_policy: never # the recorder's service builds it
  depends_on: [recorder] # which also makes the recorder stop last
  environment:
    QUIETLOOP_BROKER: mqtt://broker:1883
  entrypoint: [quietloop, node, --set=duration=inf, --wait=inf, "--metrics=0.0.0.0:9464"]
  volumes:
    - &project ${QUIETLOOP_PROJECT:-.}:/project:ro
  healthcheck:
    <<: *check
    # In bash, since starting Python this often would take time from the loop.
    test: [CMD, bash, -ec, 'exec 3<>/dev/tcp/127.0.0.1/9464; printf "GET /health HTTP/1.0\r\n\r\n" >&3; grep "200 OK" <&3']

x-scenario: &scenario ${QUIETLOOP_SCENARIO:-adet}

services:
  plant:
    <<: *node
    command: [plant, *scenario, --wait=60s] # then it says which node is missing

  sensor:
    <<: *node
    command: [sensor, *scenario]

  controller:
    <<: *node
    command: [controller, *scenario]

  actuator:
    <<: *node
    command: [actuator, *scenario]

  network:
    <<: *node
    command: [network, *scenario]

  recorder:
    <<: *node
    build:
      context: .
      args:
        BASE_IMAGE: ${QUIETLOOP_BASE_IMAGE:-python:3.12.11-slim-bookworm}
        SCENARIO: *scenario
    depends_on:
      broker: { condition: service_healthy }
    volumes:
      - *project
      - ${QUIETLOOP_RUNS:-./runs}:/runs
    # Records must belong to you, whatever your user id, and Docker makes a missing folder as root.
    # So this hands the folder to the project's owner (user 1000 in place of root), then becomes that user.
    user: root
    cap_add: [CHOWN, DAC_OVERRIDE, SETGID, SETUID]
    entrypoint:
      - sh
      - -ec
      - |
        uid=$$(stat -c %u /project) gid=$$(stat -c %g /project)
        [ $$uid != 0 ] || uid=1000 gid=1000
        find /runs -maxdepth 0 -user root -empty -exec chown $$uid:$$gid {} +
        mkdir -p /runs/compose && chown $$uid:$$gid /runs/compose
        exec setpriv --reuid $$uid --regid $$gid --clear-groups \
          quietloop node --set=duration=inf --wait=inf --metrics=0.0.0.0:9464 --out=/runs/compose "$$@"
      - sh
    command: [recorder, *scenario]

  broker:
    <<: *service
    image: ${QUIETLOOP_MOSQUITTO_IMAGE:-eclipse-mosquitto:2.0.22}
    user: "1883:1883"
    ports: ["127.0.0.1:${QUIETLOOP_MQTT_PORT:-1883}:1883"]
    volumes: ["./broker/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro"]
    healthcheck:
      <<: *check
      interval: 2s
      test: [CMD, mosquitto_pub, -h, 127.0.0.1, -t, health, -n]

  prometheus:
    <<: *service
    image: ${QUIETLOOP_PROMETHEUS_IMAGE:-prom/prometheus:v3.14.0}
    cpu_shares: 256 # on a busy machine, the loop comes first
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=2d
      - --storage.tsdb.retention.size=1GB
    ports: ["127.0.0.1:${QUIETLOOP_PROMETHEUS_PORT:-9090}:9090"]
    volumes: ["./grafana/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *service
    image: ${QUIETLOOP_GRAFANA_IMAGE:-grafana/grafana:13.2.3}
    cpu_shares: 256
    dns: [] # Grafana may fetch plugins as it starts
    dns_opt: []
    depends_on: [prometheus]
    ports: ["127.0.0.1:${QUIETLOOP_GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./grafana/grafana.ini:/etc/grafana/grafana.ini:ro
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    healthcheck:
      <<: *check
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  prometheus:
