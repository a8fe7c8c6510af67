import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from agentlex import Rows
from agentlex.episodes import Frame, Question, Utterance
from agentlex_intention import CommonestFrame, RoleClassifier, SpellingMatch
from agentlex_intention.regression import Design, compute_logits, fit_regression
from tests.episodes.kitchen import build_episode, train_learner


def reveal_frames(episode, *frames):
    pairs = zip(episode.utterances, map(Frame.parse, frames), strict=True)
    return episode._replace(utterances=tuple(u._replace(frame=frame) for u, frame in pairs))


@pytest.mark.parametrize("penalty", [0.3, 1, 10])
def test_the_regression_is_scikit_learns(penalty):
    rng = np.random.default_rng(0)
    own = rng.random((400, 30)) < np.linspace(0.02, 1, 30)
    is_first, values = rng.random(400) < 0.2, rng.random(400).astype(np.float32)
    added = rng.random((400, 12)) < 0.1
    context = added.copy()
    for row in np.flatnonzero(~is_first[1:]) + 1:
        added[row] &= ~context[row - 1]
        context[row] |= context[row - 1]
    dense = np.hstack([own, context * values[:, None]]).astype(float)
    labels = (dense @ rng.normal(size=(42, 5)) + rng.gumbel(size=(400, 5))).argmax(axis=1)
    labels = np.unique(labels, return_inverse=True)[1]
    expected = LogisticRegression(alpha=penalty, tol=1e-9, max_iter=5000).fit(dense, labels)
    design = Design(
        Rows.from_lists([0, *np.flatnonzero(row) + 1] for row in own),
        Rows.from_lists(np.flatnonzero(row) + 31 for row in added),
        values,
        is_first,
    )
    actual = special.softmax(compute_logits(design, fit_regression(design, 43, labels, penalty)), 1)
    np.testing.assert_allclose(actual, expected.predict_proba(dense), atol=0.01)


def test_the_classifier_uses_earlier_words_and_actions_and_composes_unseen_frames():
    shown = [
        reveal_frames(
            build_episode(f"take({drink}) pour({drink})", (f"brew {name}", 0), ("pour it", 1)),
            f"make({drink})",
            f"pour({drink})",
        )
        for drink, name in (("tea", "tea"), ("cocoa", "cocoa"))
    ]
    shown.append(reveal_frames(build_episode("take(cup)", ("find cup", 0)), "fetch(cup)"))
    questions = [
        Question(("pour", "it"), (Frame.parse("take(tea)"),)),
        Question(("pour", "it"), (Frame.parse("take(cocoa)"),)),
        Question(("pour", "it"), (), (Utterance(("brew", "tea"), 0),)),
        Question(("pour", "it"), (), (Utterance(("brew", "cocoa"), 0),)),
        Question(("brew", "cup")),
    ]
    answers = train_learner(RoleClassifier, shown * 5).interpret(questions)
    assert [str(each.frame) for each in answers] == [*["pour(tea)", "pour(cocoa)"] * 2, "make(cup)"]


def test_the_commonest_frame_is_counted_in_what_is_shown():
    episode = build_episode("take(cup) take(tea)", ("a", 0), ("b", 1), ("c", 1))
    revealed = reveal_frames(episode, "make(tea)", "make(tea)", "take(tea)")
    for shown, frame in ((episode, "take(tea)"), (revealed, "make(tea)")):
        answer = train_learner(CommonestFrame, [shown]).understand("any words")
        assert answer == (Frame.parse(frame), (frame[:4],) * 2)


def test_spelling_prefers_an_exact_match_and_then_the_commonest_name():
    shown = build_episode("take(cupboard) take(cupboard) take(cup) Open(sideboard)", ("a", 0))
    answer = train_learner(SpellingMatch, [shown]).understand("open cup board side it")
    assert answer == (None, ("Open", "cup", "cupboard", "sideboard", None))
