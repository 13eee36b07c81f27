import pytest

from asusual.core.text.quotes import find_quote


@pytest.mark.parametrize(
    ("quote", "text", "found"),
    [
        ("we find the effect", "Here we ﬁnd the\n eﬀect small.", "we ﬁnd the\n eﬀect"),
        ("a replication study", "a repli-\ncation study", "a repli-\ncation study"),
        ("a repli- cation study", "a repli-\ncation study", "a repli-\ncation study"),
        ("a replication study", "a repli\u00ad\ncation study", "a repli\u00ad\ncation study"),
        ("a well-known result", "a well-\nknown result", "a well-\nknown result"),
        ('"It doesn\'t hold -- ever."', "So it doesn’t hold—ever, we say", "it doesn’t hold—ever"),
        ("ages 3-5 (n = 12)", "ages 3–5 (n=12)", "ages 3–5 (n=12)"),
        ("an F1 gain of 9.1%", "an F 1 gain of 9 .1% in all", "an F 1 gain of 9 .1%"),
        ("café prices", "Cafe\u0301 prices rose", "Cafe\u0301 prices"),
        ("效果很小", "我们发现效果很小。", "效果很小"),
    ],
)
def test_typesetting_may_differ(quote, text, found):
    assert find_quote(quote, text) == found


@pytest.mark.parametrize(
    ("quote", "text"),
    [
        ("the drug is safe", "the drug is not safe"),
        ("the drug is ... safe", "the drug is not safe"),
        ("safe at any dose", "unsafe at any dose"),
        ("safe at any dose", "un-\nsafe at any dose"),
        ("toxic to fish", "non-toxic to fish"),
        ("we can", "we can't tell"),
        ("nowhere in the data", "now here in the data"),
        ("they resign", "they re-sign"),
        ("the results hold", "the result holds"),
        ("5 degrees", "−5 degrees"),
        ("5 per cent", "0.5 per cent"),
        ("a mean of 3", "a mean of 3.7"),
        ("a gain of 9", "a gain of 9 .1%"),
        ("35 trials", "3 5 trials"),
        ("35 trials", "3-5 trials"),
        ("102 cells", "10² cells"),
        ("p < 0.05", "p > 0.05"),
        ("", "anything"),
        ("...", "anything..."),
    ],
)
def test_words_may_not_differ(quote, text):
    assert find_quote(quote, text) is None
