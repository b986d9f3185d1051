name: get_weather
description: Get the weather forecast for a city over a range of days.
parameters:
  type: object
  additionalProperties: false
  required: [city]
  properties:
    city: {type: string, minLength: 1, description: "The city's name, such as Oslo."}
    start_date: {type: string, format: date, description: The first day of the forecast.}
    end_date: {type: string, format: date, description: The last day of the forecast.}
    unit: {enum: [celsius, fahrenheit], description: The unit of temperatures.}
policy:
  fields:
    city: {key_aliases: [location]}
    start_date: {default_expr: today}
    end_date: {default_expr: args.start_date}
  rules:
    - check: args.end_date >= args.start_date
      field: end_date
      message: end_date must not be before start_date
