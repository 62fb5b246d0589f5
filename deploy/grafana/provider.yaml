apiVersion: 1
providers:
  - name: qdvmd
    type: file
    options:
      path: /etc/grafana/dashboards
