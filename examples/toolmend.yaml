# toolmend serve --config examples/toolmend.yaml
upstream: https://api.openai.com/v1
max_retries: 2
tools: [tools]  # files or folders, relative to this file

apps:
  support:  # base_url: http://127.0.0.1:8787/apps/support/v1
    upstream: http://127.0.0.1:8000/v1
    language: zh
    tools: [tools/create_ticket.yaml]
