"""Controls and observes the browser's network traffic.

`request_filter` checks each navigation against `allowlist`, and `pdf_responses` turns PDFs into readable pages.
`monitor` records the requests that an action causes, with their bodies parsed by `request_fields`, and
`pending_requests` decides how long to wait for each. `downloads` saves downloaded files.
"""
