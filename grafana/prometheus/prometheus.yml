global:
  scrape_interval: 1s
  evaluation_interval: 1s

rule_files: [rules.yml]

scrape_configs:
  - job_name: quietloop
    static_configs:
      - targets: [plant:9464, sensor:9464, controller:9464, actuator:9464, network:9464, recorder:9464]
    relabel_configs:
      - source_labels: [__address__]
        regex: (.*):\d+
        target_label: role
    honor_labels: true # the recorder also speaks for nodes that run elsewhere, and names their roles
