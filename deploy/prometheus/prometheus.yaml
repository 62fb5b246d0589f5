global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: qdvmd
    authorization:
      credentials_file: /secrets/qdvmd/token
    static_configs:
      - targets: ["qdvmd:8000"]
