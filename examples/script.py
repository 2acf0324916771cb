"""Running, comparing and scoring from Python: python examples/script.py"""

import bakeoff

CASES = [
    {"question": "A box holds 12 eggs. How many eggs are in 7 boxes?", "answer": 84},
    {"question": "What is 15% of 80?", "answer": 12},
    {"question": "A train covers 210 km in 3 hours. What is its speed in km/h?", "answer": 70},
]


async def double_check(prompt, model):
    draft = await model.ainvoke(prompt)
    return await model.ainvoke(
        [("user", prompt), draft, ("user", "Check that, then give the answer line again.")]
    )


run = bakeoff.run_sync(
    agents=["cot", double_check], cases=CASES, progress=lambda at: print(f"{at.done} of {at.total}")
)
print(run.to_markdown())
print(bakeoff.score_sync(run, scorers={"short": lambda answer: len(answer) < 200}).to_markdown())

with bakeoff.open_store() as results:
    for row in results.rows(run):
        print(row["case"], row["contender"], row["correct"], row["tokens_out"])
