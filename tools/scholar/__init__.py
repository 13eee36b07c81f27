"""Scholarly search: Semantic Scholar and OpenAlex behind one interface."""
