"""Preference memory: counting choices into habits."""
