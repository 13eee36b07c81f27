"""Learns a user's habits by counting the choices in their history.

`learn.learn_site` runs the pipeline for one site. `choices` finds what the user chose in each segment of browsing;
`counting` and `dominant_values` turn repeated choices into habits; `scope` decides which subjects a habit applies to.
`purchases` adds habits from what was bought, watched or read, and `site_notes` records how to work the site.
`cross_site` finds the habits that several sites share, `opaque_codes` labels values such as `rating=419153031`, and
`wording` describes a habit to the user.

A *chance* is a segment in which a choice could have been made, and *support* is the number of chances in which it was.
A *choice group* is a set of values that replace one another, such as a site's sort orders; they are each other's
*rivals*. A habit is *split* when a rival is chosen about as often. *Plumbing* is a control or URL parameter that
operates the page without choosing anything, such as a submit button.
"""
