"""Third-party web apps on loopback, each started through uv in an environment of its own."""
