"""The HTTP handlers, one router per module. `GET /view/...` renders a view and `POST /do/...` handles a form."""
