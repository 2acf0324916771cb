"""Questions to be answered by searching: the bundled `research` dataset, and SQuAD-style files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bakeoff.core.answers.kinds import kind_of
from bakeoff.core.case import AnswerType, Case, Dataset, ReferenceCall
from bakeoff.core.decoding import guess_remarks
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.core.text import encodable, one_line
from bakeoff.datasets.wording import INSTRUCTIONS, dataset_of
from bakeoff.tools.search.squad import Article, Question, is_json, read_articles

UNKNOWN = "unknown"
# The same for every case, or the wording would give away which have no answer.
_INSTRUCTIONS = (
    f"The answer must come from the documents. If they do not say, it is the word {UNKNOWN}. "
    + INSTRUCTIONS["text"]
)

# Model-written, like the corpus in tools/search/corpus.md.
_ONE_SEARCH = (
    ("In which year was the Skerrow Light first lit?", "1863"),
    ("How many passengers does the Marigold Tern carry?", "212"),
    ("Which river divides Velmouth? Give only its name.", "Ammel"),
    ("Who wrote the novel The Tarnish Bell?", "Corvin Aldersey"),
    ("For how many weeks does Brackwen Blue ripen?", "14"),
    ("On which island is the highest point of Ostrevane?", "Dunmarrow"),
)
_TWO_SEARCHES = (
    ("Where was the designer of the Skerrow Light raised?", "Nethercoombe"),
    ("In which year was the company that built the Marigold Tern founded?", "1907"),
    ("What do the larvae of the insect that pollinates glimmerwort eat?", "bogbean"),
    ("What was the occupation, apart from writing, of the author of The Tarnish Bell?", "beekeeper"),
    ("Who first found the place where Brackwen Blue ripens?", "Tobiah Renk"),
    ("What is the population of the present seat of the Ostrevane council?", "8420"),
)
_UNANSWERABLE = (
    "Who designed the Pellam Light?",
    "In which year was the Grey Petrel launched?",
    "Who is the mayor of Harnsgate?",
    "How many metres long is the Ammel Bridge?",
    "Which crew won the first Lantern Regatta?",
    "How many copies of The Tarnish Bell were sold?",
)


def research(selection: Selection) -> Dataset:
    """The three kinds of question alternate. A reference call accepts any query, since many wordings work."""
    kinds = (("one_search", 1), ("two_searches", 2), ("unanswerable", 1))
    rounds = zip(_ONE_SEARCH, _TWO_SEARCHES, [(prompt, UNKNOWN) for prompt in _UNANSWERABLE], strict=True)
    asked = [pair for three in rounds for pair in zip(kinds, three, strict=True)]
    cases = [
        Case(
            id=str(number),
            prompt=prompt,
            expected=answer,
            answer_type=_kind(answer, prompt),
            calls=(ReferenceCall(name="search"),) * searches,
            instructions=_INSTRUCTIONS,
            environment={"research": {}},
            labels={"kind": kind},
        )
        for number, ((kind, searches), (prompt, answer)) in enumerate(asked, 1)
    ]
    return dataset_of("research", cases)


def squad_in(folder: Path) -> list[Path]:
    return [
        file for file in sorted(folder.iterdir()) if is_json(file) and file.is_file() and read_articles(file)
    ]


def from_squad(name: str, path: Path) -> Dataset:
    """The agent gets the question alone, and a search over all the file's paragraphs."""
    articles = read_articles(path) if is_json(path) else None
    if articles is None:
        raise UserError(
            f"{path} has the layout of SQuAD. Save it as plain JSON, in a file that ends in .json."
        )
    asked = [(article, each) for article in articles for part in article.paragraphs for each in part.qas]
    if not asked:
        raise UserError(f"{path} has no questions. To search its paragraphs, pass: --tool documents:{path}")
    searched = str(path.resolve())
    cases = [_case(str(number), *pair, searched) for number, pair in enumerate(asked, 1)]
    if twice := [id for id, times in Counter(case.id for case in cases).items() if times > 1]:
        raise UserError(f"{path} uses the id '{one_line(twice[0], 40)}' twice. Give each question its own.")
    return dataset_of(name, cases, [*_remarks([question for _, question in asked]), *guess_remarks(path)])


def _case(number: str, article: Article, question: Question, path: str) -> Case:
    prompt, given = encodable(question.question.strip()), _answers(question)
    if not prompt or not (given or question.is_impossible):
        raise UserError(
            f"{path}, question {one_line(question.id, 40) or number}: the {'answer' if prompt else 'question'} "
            "is missing. Fill it in, or remove it. One that has no answer needs is_impossible."
        )
    answer = UNKNOWN if question.is_impossible else given.most_common(1)[0][0]
    return Case(
        id=question.id or number,
        prompt=prompt,
        expected=answer,
        answer_type=_kind(answer, prompt),
        instructions=_INSTRUCTIONS,
        environment={"documents": {"path": path}},
        labels={"article": article.title.replace("_", " ")} if article.title else {},
    )


def _answers(question: Question) -> Counter[str]:
    return Counter(text for each in question.answers if (text := each.text.strip()))


def _kind(answer: str, prompt: str) -> AnswerType:
    """An answer taken from prose is never treated as a formula, a code or a list."""
    kind = kind_of(answer, prompt)
    return kind if kind in ("number", "quantity", "date") else "text"


def _remarks(questions: Sequence[Question]) -> list[str]:
    remarks = [
        "Layout: SQuAD. Agents get each question without its paragraph, and can search all paragraphs."
    ]
    if several := sum(len(_answers(each)) > 1 for each in questions):
        remarks.append(
            f"{several:,} of the questions have several answers. Only the commonest counts as right."
        )
    if impossible := sum(each.is_impossible for each in questions):
        remarks.append(f"{impossible:,} of the questions are marked impossible. Their answer is '{UNKNOWN}'.")
    return remarks
