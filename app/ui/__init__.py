"""The local web UI, which `asusual ui` serves.

The server renders every view as HTML, and a small script fetches the views and submits the forms:

- `GET /` returns an empty shell. For the URL fragment `#/x`, static/views.js fetches `GET /view/x` and patches the HTML
  into the shell.
- static/main.js posts each form as JSON to a `/do/...` route, which returns a `FormResponse`. An `AsusualError` becomes
  a 400 response, and its message is shown beside the form.

`server` builds the app, `auth` checks each request's token, `state` holds what the routes share, and `templating` sets
up Jinja. The handlers are in `routes`, and work that outlives a request is in `background`.
"""
