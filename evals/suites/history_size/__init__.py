"""The `history-size` suite: the same requests on histories of 100 to 100,000 events, to score the retriever.

`pages` describes made-up sites, `queries` the requests with their answers, and `suite` pads the answers with
distractors. A page's title has three *cues* by which a request can identify it. A *near miss* is a distractor that
differs from an answer in one respect.
"""
