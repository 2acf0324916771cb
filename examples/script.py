"""Running and comparing from Python: python examples/script.py"""

import asyncio

import bakeoff


async def double_check(prompt, model):
    draft = await model.ainvoke(prompt)
    return await model.ainvoke(
        [("user", prompt), draft, ("user", "Check that, then give the answer line again.")]
    )


run = asyncio.run(bakeoff.run(agents=["cot", double_check], datasets=["math30"], max_cases=3))

with bakeoff.open_store() as results:
    print(results.compare(run).verdict)
    for row in results.rows(run):
        print(row["case"], row["contender"], row["correct"], row["tokens_out"])
