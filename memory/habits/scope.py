"""Decides which subjects a habit applies to, by whether they name the same kind of thing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from asusual.core.habits import Habit
from asusual.core.text.matching import singular_words
from asusual.tools.embedder import Embedder

# Listing the profile imports this module and compares nothing, so the functions import numpy themselves.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# With the default embedder, names for one kind of thing mostly score above this and different kinds below.
MIN_SAME_KIND_SIMILARITY = 0.55


def habit_applies_to(habit: Habit, subject: str, embedder: Embedder) -> bool:
    """Returns whether the habit applies to this subject. Only a topic habit may not."""
    if habit.scope != "topic":
        return True
    return bool(subject.strip() and habit.topics and same_kind_matrix([subject], habit.topics, embedder).any())


def same_kind_matrix(subjects: Sequence[str], others: Sequence[str], embedder: Embedder) -> "NDArray[np.bool_]":
    """Returns, for each subject and each other, whether they share their last noun or have similar embeddings."""
    import numpy as np

    alike = embedder.embed(subjects) @ embedder.embed(others).T >= MIN_SAME_KIND_SIMILARITY
    nouns = [singular_words(other)[-1:] for other in others]
    same_noun = np.array([[singular_words(subject)[-1:] == noun for noun in nouns] for subject in subjects])
    subject_has_words = np.array([bool(singular_words(subject)) for subject in subjects])
    other_has_words = np.array([bool(noun) for noun in nouns])
    return np.asarray((alike | same_noun) & subject_has_words[:, None] & other_has_words)


def count_distinct_kinds(subjects: Sequence[str], embedder: Embedder) -> int:
    """Returns how many unrelated kinds of thing the subjects name."""
    if not subjects:
        return 0
    alike = same_kind_matrix(subjects, subjects, embedder)
    representatives: list[int] = []
    for index in (-alike.sum(axis=1)).argsort(kind="stable"):
        if not alike[index, representatives].any():
            representatives.append(int(index))
    return len(representatives)
