apiVersion: 1
providers:
  - name: quietloop
    type: file
    options:
      path: /etc/grafana/dashboards
