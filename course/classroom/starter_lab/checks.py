"""The lab's checks. Students receive this file, and run it at home on other random inputs."""

import numpy as np

from grader import Exam, Lab, Mistake
from grader.results import as_number, close

lab = Lab()


# The graded cell's id, the function that it tests, and the points that the awards add up to.
@lab.part("bias", function="bias", points=10)
def check_bias(exam: Exam) -> None:
    # Draw every input from exam.rng, so that a hard-coded answer earns nothing.
    p = exam.rng.uniform(0.6, 0.9, size=40)
    rare, common = (exam.rng.permutation(np.arange(40) < events).astype(int) for events in (8, 38))

    with exam.award(6, "measures the gap"):
        # exam.call runs the student's function, and brings back a copy of its result.
        got, expected = as_number(exam.call(rare, p)), p.mean() - rare.mean()
        if close(abs(got), len(p) * expected):
            # A named mistake is counted in the class report.
            raise Mistake("sum instead of mean", "Divide by the number of forecasts.")
        assert close(abs(got), expected), "With y=[1, 0], p=[0.8, 0.4] it should be 0.1."

    with exam.award(4, "keeps its sign"):
        too_high, too_low = as_number(exam.call(rare, p)), as_number(exam.call(common, p))
        if not too_low < 0 < too_high:
            raise Mistake("wrong sign", "With y=[1, 1], p=[0.8, 0.4] it should be -0.4.")
