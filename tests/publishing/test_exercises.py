"""The form of each chapter's exercises and quiz, and its checks, run without the chapter."""

import ast
import builtins
import re
import runpy
from pathlib import Path

import jupytext
import pytest

from oodlib.publishing import contents

ROOT = Path(__file__).parents[2]
WITHOUT_EXERCISES = {"notebooks/home", "notebooks/what_held_up"}  # they sum up the others
CHAPTERS = [
    page.removeprefix("notebooks/")
    for page in contents.listed(ROOT)
    if page.startswith("notebooks/") and page not in WITHOUT_EXERCISES
]
#: Its checks need its trained networks, so tests/chapters/test_break_these_detectors.py runs them.
GRADED_ON_NETWORKS = "break_these_detectors"
ROLES = {"answer", "result", "rubric", "stub", "check", "solution", "quiz"}
#: The cells that follow each kind of question. An "explanation" is a solution in Markdown.
FORMS = {
    "Predict, then run": "answer( result)+ rubric( explanation)?",
    "Write the code": "stub check solution( result)*( explanation)?",
    "An open question": "answer rubric( explanation)?",
}
FOLDS = {
    "answer": {"remove-cell"},
    "result": {"hide-output"},
    "check": {"hide-input"},
    "solution": {"hide-cell"},
}
DETAILS = re.compile(r"<details><summary>([^\n]+)</summary>\n\n(.+?)\n\n</details>", re.DOTALL)


def read(chapter):
    return jupytext.read(ROOT / "notebooks" / f"{chapter}.py").cells


@pytest.fixture(scope="module", params=CHAPTERS)
def cells(request):
    return read(request.param)


def tags(cell):
    return set(cell.metadata.get("tags", []))


def role(cell):
    if "solution" in tags(cell) and cell.cell_type == "markdown":
        return "explanation"
    return " ".join(tags(cell) & ROLES)


def having(cells, wanted):
    return [cell for cell in cells if role(cell) == wanted]


def definition(cell):
    """The first function or class of a cell."""
    statements = ast.parse(cell.source).body
    return next(node for node in statements if isinstance(node, ast.FunctionDef | ast.ClassDef))


def used(tree):
    """The names that the code reads."""
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, ast.Load)}


def bound(tree):
    """The names that the code gives a value, in any scope."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler):
            names.add(node.name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
    return names


def is_quick(statement):
    """Whether it only imports, defines a function or a class, or sets a constant in CAPITALS."""
    if isinstance(statement, ast.Assign):
        return all(name.isupper() for name in bound(statement))
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)


def with_what_it_needs(code, earlier_cells):
    """The code, below those quick statements of the earlier cells that it depends on."""
    sources = [cell.source for cell in earlier_cells if cell.cell_type == "code"]
    needed = used(ast.parse(code))
    for statement in reversed(ast.parse("\n".join(sources)).body):
        names = {statement.name} if hasattr(statement, "name") else bound(statement)
        if is_quick(statement) and names & needed:
            code = f"{ast.unparse(statement)}\n{code}"
            needed |= used(statement)
    return code


def test_a_chapter_ends_with_each_kind_of_exercise_and_then_a_quiz(cells):
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert re.findall(r"^## (.*)", prose, re.MULTILINE)[-2:] == ["Exercises", "Quiz"]

    exercises = []
    for cell in cells:
        question = re.search(r"^\*\*(\d)\. ([^*]+)\.\*\*", cell.source, re.MULTILINE)
        if question and question[2] in FORMS:
            exercises.append((int(question[1]), question[2], []))
        elif role(cell) not in ("", "quiz"):
            assert exercises, f"This cell follows no question:\n{cell.source}"
            exercises[-1][2].append(role(cell))
        assert FOLDS.get(role(cell), set()) <= tags(cell), cell.source
    assert [number for number, _, _ in exercises] == list(range(1, len(exercises) + 1))
    assert {kind for _, kind, _ in exercises} == set(FORMS)
    for number, kind, roles in exercises:
        assert re.fullmatch(FORMS[kind], " ".join(roles)), f"Exercise {number}"


def test_a_stub_has_steps_and_its_check_meets_both_it_and_the_solution(cells):
    triples = [having(cells, wanted) for wanted in ("stub", "check", "solution")]
    assert triples[0]
    for stub, check, solution in zip(*triples, strict=True):
        name = definition(stub).name
        checker = definition(check).name
        assert ast.get_docstring(definition(stub)), f"{name} needs a docstring"
        assert "# 1." in stub.source and "# 2." in stub.source, f"{name} needs numbered steps"
        assert definition(solution).name == name
        assert check.source.endswith(f"\n{checker}({name})")
        assert solution.source.endswith(f"\n{checker}.require({name})")

        with_helpers = ast.parse(with_what_it_needs(check.source, cells[: cells.index(stub)]))
        asserts = [node for node in ast.walk(with_helpers) if isinstance(node, ast.Assert)]
        assert asserts or "exercises.expect(" in check.source, f"{checker} compares nothing"
        assert all(node.msg for node in asserts), f"An assert of {checker} has no message"
        names = used(ast.parse(check.source))
        assert not names & {"lab", "settings"}, f"{checker} must hold under every profile"


@pytest.mark.parametrize("chapter", [name for name in CHAPTERS if name != GRADED_ON_NETWORKS])
def test_every_check_fails_on_its_stub_and_passes_on_its_solution(chapter, tmp_path):
    cells = read(chapter)
    places = [index for index, cell in enumerate(cells) if role(cell) == "stub"]
    assert places
    for index in places:
        stub, check, solution = cells[index : index + 3]
        name = definition(stub).name
        checker = definition(check).name
        requirement = f"{checker}.require({name})"
        for answer, outcome in [(stub, "unfinished"), (solution, "passed")]:
            code = f"{answer.source.removesuffix(requirement)}\n{check.source}"
            script = tmp_path / f"{name}_{outcome}.py"  # a check reads the answer's source
            script.write_text(with_what_it_needs(code, cells[:index]), "utf-8")
            names = runpy.run_path(str(script))
            verdict = names[checker](names[name])
            assert verdict.outcome == outcome, f"{name}: {verdict}"


def test_an_unsolved_handout_runs_no_stub_outside_its_check(cells):
    unsolved = {}  # the name of each stub so far, and that of its check
    defined = set(dir(builtins))
    for cell in cells:
        if cell.cell_type != "code" or role(cell) == "solution":
            continue
        tree = ast.parse(cell.source)
        defined |= bound(tree)
        assert not used(tree) - defined, (
            f"No earlier cell of a handout defines these: {cell.source}"
        )
        if role(cell) == "check":
            name = ast.unparse(tree.body[-1].value.args[0])
            unsolved[name] = definition(cell).name
        elif role(cell) != "stub":
            for statement in tree.body:
                for name in used(statement) & unsolved.keys():
                    assert ast.unparse(statement).startswith(f"if {unsolved[name]}.passed:"), name


def test_a_rubric_is_a_short_folded_list_and_an_explanation_is_folded(cells):
    assert len(having(cells, "rubric")) >= 2
    for cell in having(cells, "rubric") + having(cells, "explanation"):
        folded = DETAILS.fullmatch(cell.source)
        assert folded, cell.source
        if role(cell) == "rubric":
            assert 2 <= len(re.findall("^- ", folded[2], re.MULTILINE)) <= 4, cell.source


def test_three_quiz_questions_have_one_right_answer_each_and_every_answer_explains(cells):
    questions = having(cells, "quiz")
    assert [cell.source[:6] for cell in questions] == ["**1.**", "**2.**", "**3.**"]
    right_letters = set()
    for cell in questions:
        options = DETAILS.findall(cell.source)
        assert len(options) == cell.source.count("<details>") in (3, 4), cell.source
        verdicts = []
        for letter, (option, answer) in zip("ABCD", options, strict=False):
            assert option.startswith(f"{letter}. ")
            assert not re.search(r"[$`]|\*\*", option), f"Markdown is not rendered here: {option}"
            verdict, *reason = answer.split()
            assert verdict in ("**Yes.**", "**No.**") and len(reason) >= 5, answer
            verdicts.append(verdict)
        assert verdicts.count("**Yes.**") == 1, cell.source
        right_letters.add(verdicts.index("**Yes.**"))
    assert len(right_letters) > 1
