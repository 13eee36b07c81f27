"""Chromium as the roles see it. The only package that imports browser-use."""
