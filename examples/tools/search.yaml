name: search
description: Search the knowledge base, one page at a time.
parameters:
  type: object
  additionalProperties: false
  required: [query]
  properties:
    query: {type: string, minLength: 1, description: The words to look for.}
    page: {type: integer, minimum: 1, default: 1, description: "Which page to return, from 1."}
    page_size: {type: integer, minimum: 1, maximum: 100, default: 20, description: How many results a page holds.}
policy:
  unknown_keys: drop
  fields:
    query: {key_aliases: [q]}
