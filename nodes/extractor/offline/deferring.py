"""For a policy that reads free words itself: what the rules cannot read is handed to it, and not refused."""

from asusual.core.constraints import Evidence, Intent, Request, Resolution
from asusual.core.roles import Extractor


class DeferringExtractor:
    def __init__(self, base: Extractor) -> None:
        self._base = base

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        resolution = await self._base.extract(request, evidence)
        resolution.obstacle = None  # such a policy needs no skill
        if not resolution.intent.not_understood:
            # That the rules see nothing to change does not bind a policy that reads more than they do.
            resolution.intent.read_only &= resolution.intent.question is not None
            return resolution
        # What the rules made of the other words may be a misreading too, so only the place and answers are kept.
        kept = [each for each in resolution.constraints if each.kind == "site" or each.answered]
        questions = [each for each in resolution.questions if each.key == "site"]
        intent = Intent(summary=resolution.intent.summary)
        return Resolution(intent=intent, constraints=kept, questions=questions, statements=resolution.statements)
