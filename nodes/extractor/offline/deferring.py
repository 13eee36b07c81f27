"""An extractor for use with a policy that understands free text itself."""

from asusual.core.constraints import Evidence, Intent, Request, Resolution
from asusual.core.roles import Extractor


class DeferringExtractor:
    """Passes a request that the rules do not understand on to the policy as a free task, instead of refusing it."""

    def __init__(self, base: Extractor) -> None:
        self._base = base

    async def extract(self, request: Request, evidence: Evidence) -> Resolution:
        resolution = await self._base.extract(request, evidence)
        resolution.obstacle = None  # such a policy needs no skill
        if not resolution.intent.not_understood:
            # The policy may see a change that the rules missed, so only a question stays read-only.
            if resolution.intent.question is None:
                resolution.intent.read_only = False
            return resolution
        # The rules may have misread the other words too, so keep only the site and the user's answers.
        kept = [constraint for constraint in resolution.constraints if constraint.kind == "site" or constraint.answered]
        questions = [question for question in resolution.questions if question.key == "site"]
        intent = Intent(summary=resolution.intent.summary)
        return Resolution(intent=intent, constraints=kept, questions=questions, statements=resolution.statements)
