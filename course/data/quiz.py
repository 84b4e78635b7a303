"""Two small language models' bundled answers to a quiz."""

import pandas as pd

from course.bundled import DATA


def load_quiz() -> pd.DataFrame:
    """The probabilities that FLAN-T5 base gave to the options of 500 questions.

    Each question was asked six times, and each of the 3,000 rows is one asking:

    - `number`, `topic`, `question`: which question it is. Its six rows are alike.
    - `prompt`: "plain", "reworded", or "leading", which begins with the asker's guess.
    - `turn`: the places by which the options were rotated; 0 to 3 if plain, and otherwise 0.
    - `A`, `B`, `C`, `D`: the options as they were shown. `answer` is the right letter.
    - `suggested`: the leading prompt's guess, a random letter; otherwise empty.
    - `p_A`, `p_B`, `p_C`, `p_D`: the probability that the reply begins with each letter. They add
      up to less than 1, as the model could also begin in some other way.
    """
    return pd.read_csv(DATA / "quiz.csv.gz", keep_default_na=False)


def load_chat_quiz() -> pd.DataFrame:
    """The answers of the chat model SmolLM2-135M-Instruct to the quiz's questions about places.

    Each of the 400 rows is one question:

    - `number`, `topic`, `question`: as in `load_quiz`. `right` is the right answer.
    - `p_A`, `p_B`, `p_C`, `p_D`: the probability of each letter, when the model was shown the
      options in their first order. `answer` is the right letter.
    - `reply_0` to `reply_9`: ten replies to the question without its options, sampled at
      temperature 1. Each is reduced to the first country or capital that it names, or else to its
      first clause.
    """
    return pd.read_csv(DATA / "quiz_chat.csv.gz", keep_default_na=False)
