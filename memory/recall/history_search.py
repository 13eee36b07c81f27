"""The entry point to the searches of one user's history."""

from datetime import datetime

from asusual.core.history import Episode, HistoryEntries, RecalledPage
from asusual.memory.database import UserDatabase
from asusual.memory.index.local import VectorIndex
from asusual.memory.recall.episodes import EpisodeRecall
from asusual.memory.recall.hybrid_search import HybridSearch
from asusual.memory.recall.literal_names import protect_literal_names
from asusual.memory.recall.page_finder import PageFinder
from asusual.memory.recall.questions import HistoryQuestionSearch
from asusual.memory.recall.trails import TrailSearch
from asusual.tools.embedder import Embedder


class HistorySearch:
    """Combines the searches over one `HybridSearch`. Every `now` must have a time zone, in which dates are read."""

    def __init__(self, database: UserDatabase, index: VectorIndex, embedder: Embedder) -> None:
        self.hybrid = HybridSearch(database, index, embedder)
        self.trails = TrailSearch(database, self.hybrid)
        self._database = database
        self._pages = PageFinder(database, self.hybrid)
        self._episodes = EpisodeRecall(database, self.hybrid)
        self._questions = HistoryQuestionSearch(database, self.hybrid)

    def episodes(self, request: str, k: int, now: datetime) -> list[Episode]:
        request = protect_literal_names(request, now, self._database)
        return self._episodes.episodes(request, k, now, meant=self._pages.find_pages(request, now))

    def pages(self, request: str, now: datetime) -> list[RecalledPage]:
        return self._pages.find_pages(protect_literal_names(request, now, self._database), now)

    def entries(self, question: str, now: datetime) -> HistoryEntries:
        return self._questions.entries(protect_literal_names(question, now, self._database), now)
