"""Gets typed answers from chat models.

A call passes through these modules in order:

- `role_models` picks the model for a role, and returns a `Chat`.
- `chat` builds the prompt, parses the reply (`structured_output`) and asks again if the reply is unusable.
- `endpoint` loads the model's client on first use.
- `client` sends the request. It retries (`tools.retries`) or drops a rejected feature (`request_features`),
  depending on how `provider_failures` classifies the error.
"""
