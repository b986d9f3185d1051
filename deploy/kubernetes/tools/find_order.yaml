# An example. Put your own tool files in this folder, and list them in kustomization.yaml.
name: find_order
description: Look up an order by its number.
parameters:
  type: object
  properties:
    order_number: {type: string, description: The number on the receipt.}
  required: [order_number]
  additionalProperties: false
