"""Products and media in the user's history ("things"), and their kinds and attributes.

Attributes come from the source file, from a model (`extraction`, cached in `store`), or from heuristics on the title
(`titles`). `matching` finds the things that are relevant to a request.
"""
