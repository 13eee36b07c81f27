"""The connection to the browser over the Chrome DevTools Protocol.

From the lowest level up: `socket_client` is the WebSocket, `channel` adds timeouts and failure handling, `connection`
launches or attaches to a browser, and `tabs` tracks its tabs and frames. A *session* here is CDP's id for a tab or an
out-of-process frame.
"""
