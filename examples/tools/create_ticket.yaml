name: create_ticket
description: Open a support ticket for the user.
parameters:
  type: object
  additionalProperties: false
  required: [title, priority]
  properties:
    title: {type: string, minLength: 1, description: One line on what is wrong.}
    priority: {enum: [low, medium, high], description: How soon it needs attention.}
    labels: {type: array, items: {type: string}, maxItems: 10, description: Words to file the ticket under.}
policy:
  fields:
    priority:
      value_aliases: {低: low, 中: medium, 高: high, normal: medium}
