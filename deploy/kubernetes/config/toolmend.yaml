# Mounted in each pod, with the tool files beside it. Secrets belong in .env.
upstream: https://api.openai.com/v1
tools: [../tools]
