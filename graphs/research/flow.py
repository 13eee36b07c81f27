"""The research branch of the agent graph. `extract` enters it.

    plan_research -> review_research -> search -> read -> browse -> write -> fact_check -> finish

To search a site, `browse` goes through `execute` and `terminate`, which returns to `write`.
"""

from asusual.graphs.common.node import NodeFunction
from asusual.graphs.research.plan import plan_research, review_research
from asusual.graphs.research.sources import browse, read, search
from asusual.graphs.research.write import fact_check, write

# Each node's destinations, the default first.
RESEARCH_FLOW: dict[NodeFunction, tuple[str, ...]] = {
    plan_research: ("review_research", "finish"),
    review_research: ("search", "review_research", "finish"),
    search: ("read",),
    read: ("browse", "read"),
    browse: ("write", "execute"),
    write: ("fact_check", "finish"),
    fact_check: ("finish", "write"),
}
