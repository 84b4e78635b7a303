"""The quiz and the wages are as their loaders describe them."""

from course.data import load_chat_quiz, load_quiz, load_wages


def test_every_asking_of_a_question_has_the_same_options_and_answer():
    quiz = load_quiz()
    quiz["right"] = [row[row["answer"]] for row in quiz.to_dict("records")]
    quiz["options"] = [frozenset(row) for row in quiz[list("ABCD")].to_numpy()]
    questions = quiz.groupby("question")
    assert questions.size().tolist() == [6] * 500
    assert (questions[["right", "options", "number"]].nunique() == 1).all(axis=None)
    assert (quiz["options"].map(len) == 4).all()
    assert questions["right"].first()["What is the capital of Sudan?"] == "Khartoum"


def test_quiz_probabilities_leave_room_for_other_replies():
    chances = load_quiz().filter(like="p_")
    assert (chances > 0).all(axis=None)
    assert chances.sum(axis=1).max() < 1.001


def test_the_models_answer_with_a_letter_under_every_prompt():
    quiz = load_quiz()
    assert quiz.filter(like="p_").sum(axis=1).groupby(quiz["prompt"]).mean().min() > 0.8
    assert load_chat_quiz().filter(like="p_").sum(axis=1).between(0.8, 1.001).all()


def test_the_chat_model_was_asked_the_same_questions_about_places():
    chat = load_chat_quiz().set_index("number")
    plain = load_quiz().query("prompt == 'plain' and turn == 0 and topic != 'elements'")
    assert chat.index.tolist() == plain["number"].tolist()
    assert chat["question"].tolist() == plain["question"].tolist()
    assert chat["answer"].tolist() == plain["answer"].tolist()
    assert chat["right"].tolist() == [row[row["answer"]] for row in plain.to_dict("records")]
    assert chat.filter(like="reply_").shape == (400, 10)


def test_wages_have_no_gaps():
    wages = load_wages()
    assert wages.shape == (30_698, 5)
    assert wages.notna().all(axis=None)
