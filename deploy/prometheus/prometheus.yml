global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # Scrape each replica, not a load balancer in front of them.
  - job_name: toolmend
    static_configs:
      - targets: ["toolmend:8787"]
