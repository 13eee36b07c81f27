"""Any one role can be replaced by one that was written from the docs alone."""

from unittest.mock import patch

import pytest

from asusual import Agent

from support import own_roles
from support.shoppers import KEEP_ONE, add_history, cheapest_good, wished

ROLES = {
    "retriever": (own_roles.BusiestSiteRetriever, "retrieve"),
    "extractor": (own_roles.OneSentenceExtractor, "extract"),
    "planner": (own_roles.StraightPlanner, "plan"),
    "policy": (own_roles.ShopPolicy, "decide"),
    "guard": (own_roles.WishOnlyGuard, "assess"),
    "verifier": (own_roles.ChangeVerifier, "verify"),
    "loop_detector": (own_roles.ThirdTimeLoopDetector, "detect"),
    "checker": (own_roles.ShopChecker, "check"),
    "terminator": (own_roles.StrictTerminator, "judge"),
    "executor": (own_roles.ShopExecutor, "execute"),
}


@pytest.mark.parametrize("role", ROLES)
def test_a_role_of_ones_own_works_with_the_nine_defaults(role, shop):
    own, method = ROLES[role]
    with (
        patch.object(own, method, autospec=True, side_effect=getattr(own, method)) as spy,
        Agent(allowed_sites=["127.0.0.1"], **{role: own()}) as agent,
    ):
        add_history(agent, shop)
        result = agent.run(KEEP_ONE, user="alex")

    assert result.status == "done", result.reason
    assert spy.await_count
    assert wished(shop) == [cheapest_good(shop, "Backpacks")]
