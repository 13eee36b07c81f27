"""Importers, the ledger, and what is learned from it: episodes and habits."""
