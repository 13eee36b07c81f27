"""A bundled shopper, and what the shop says has been kept."""

# Sorts by price, filters on four stars, and keeps things in the wish list.
THRIFTY = "shop-a"
KEEP_ONE = "find me a backpack and save the first one like I normally do"
LOOK = "show me backpacks"


def add_history(agent, shop, user="alex", history=THRIFTY):
    agent.memory(user).add(shop.history(history))


def wished(shop):
    return [line["title"] for wish_list in shop.state()["wishlists"] for line in wish_list["lines"]]


def cheapest_good(shop, category):
    good = [p for p in shop.data() if p["category"].endswith(category) and p["rating"] >= 4]
    return min(good, key=lambda product: product["price"])["title"]
