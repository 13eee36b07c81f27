"""The research branch of the agent graph. `extract` enters it, and so does `terminate` after a search of a site."""

from asusual.graphs.node import Node
from asusual.graphs.research_planning import plan_research, review_research
from asusual.graphs.research_sources import browse, read, search
from asusual.graphs.research_writing import fact_check, write

# Each node's destinations, the usual one first.
RESEARCH_FLOW: dict[Node, tuple[str, ...]] = {
    plan_research: ("review_research", "finish"),
    review_research: ("search", "review_research", "finish"),
    search: ("read",),
    read: ("browse", "read"),
    browse: ("write", "execute"),
    write: ("fact_check", "finish"),
    fact_check: ("finish", "write"),
}
