"""Retrieval without a model. `retriever` is the entry point, and uses the other modules in this order:

1. `sites` (with `site_usage` and `site_fit`) ranks the sites that may be meant. These candidates are called leads.
2. `events` searches the history for events that may fill the request's open slots.
3. `episodes` chooses the episodes that best illustrate the relevant habits and pages.
4. `skills` chooses the skills that may do the request.
5. `trails` chooses the step-by-step records of episodes that a model is shown.
6. `purchases` adds purchases of the same kind of product, and favourite channels or artists.
"""
