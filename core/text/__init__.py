"""Helpers for reading, comparing and writing short texts. None of them calls a model.

- `strings`: white space, truncation, plurals and sentences.
- `labels`: page titles and the counts beside a control's name.
- `matching`: words, stems and the general fuzzy matchers.
- `quotes`: finds a quotation in its source.
- `quantities`: numbers, dates and ranges.
- `templates`: texts and URLs with slots in them.
- `formatting`: actions, constraints and checks as the user reads them.
"""
