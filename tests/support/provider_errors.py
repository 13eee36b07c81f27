"""Error responses in the shapes that providers send, as replies for `model_server`."""

import json


def response(status, body, **headers):
    return status, {"Content-Type": "application/json", **headers}, json.dumps(body)


def openai(status, message, code=None, kind="invalid_request_error", **headers):
    return response(status, {"error": {"message": message, "type": kind, "param": None, "code": code}}, **headers)


def anthropic(status, message, kind="invalid_request_error"):
    return response(status, {"type": "error", "error": {"type": kind, "message": message}})


def gemini(status, message, name, *details):
    return response(status, [{"error": {"code": status, "message": message, "status": name, "details": details}}])


def gemini_quota(quota_id):
    return gemini(
        429,
        "You exceeded your current quota, please check your plan and billing details.",
        "RESOURCE_EXHAUSTED",
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota_id}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41s"},
    )


def openrouter(code, message, *, status=None, **metadata):
    """Once the model has begun, the status is 200 whatever the code."""
    return response(status or code, {"error": {"code": code, "message": message, "metadata": metadata}})


NO_CREDIT = openai(429, "You exceeded your current quota.", "insufficient_quota", "insufficient_quota")
FLAGGED = openrouter(
    403, 'This model requires moderation. Your input was flagged for "violence"', flagged_input="my private words"
)
