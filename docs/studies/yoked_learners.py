"""Print the yoked control of `responsive-caregiver`: `python yoked_learners.py`.

A yoked learner observes the scenes that another learner's answers selected, with its own seed.
"""

import numpy as np
from scipy import stats

import agentlex

scenario = agentlex.load_scenario("responsive-caregiver")
for cohort in (each for each in scenario.cohorts if each.family == "responsive"):
    scores = []
    for number in range(cohort.learners):
        source = scenario.create_input(cohort, number)
        lessons = iter(source.lessons)
        first = next(lessons)
        assert source.proxy and first.truth.tests
        partner, yoked = (
            scenario.create_strategy(cohort, index, first.block.vocabulary)
            for index in (number, number + cohort.learners)
        )
        source.proxy.connect(lambda _, word, options, p=partner: p.choose_referent(word, options))
        for lesson in lessons:
            partner.observe_block(lesson.block)
            yoked.observe_block(lesson.block)
        scores.append([first.truth.tests.compute_accuracy(s).mean() for s in (partner, yoked)])
    interval = stats.ttest_rel(*np.transpose(scores)).confidence_interval()
    print(cohort.name, "partner, yoked:", np.mean(scores, 0).round(3), np.round(interval, 3))
