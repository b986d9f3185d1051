name: send_payment
description: Pay money to another account.
parameters:
  type: object
  additionalProperties: false
  required: [account, amount, currency]
  properties:
    account: {type: string, minLength: 1, description: The payee's account number.}
    amount: {type: number, exclusiveMinimum: 0, multipleOf: 0.01, description: How much to pay.}
    currency: {enum: [EUR, NOK, USD], description: The currency of the amount.}
policy:
  max_retries: 1
  on_exhausted: error
  fields:
    amount: {critical: true}
