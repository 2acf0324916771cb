"""Thirty model-written word problems. The tests compute every answer."""

from bakeoff.core.case import Dataset
from bakeoff.core.experiment import Selection
from bakeoff.datasets.wording import word_problem

# Each is the problem, its answer, and the steps that a plain solution takes.
_EASY = (
    ("A ferry has 46 passengers on its upper deck and 38 on its lower deck. How many passengers are on "
     "the two decks together?", "84", 1),
    ("A library shelf holds 92 books. Readers borrow 37 of them. How many books stay on the shelf?", "55", 1),
    ("A gardener plants 7 rows of leeks with 14 leeks in each row. How many leeks is that?", "98", 1),
    ("A coach splits 72 children into teams of 8. How many teams are there?", "9", 1),
    ("Imani has 50 dollars. She buys a kite for 18 dollars and string for 5 dollars. How many dollars "
     "does she have left?", "27", 2),
    ("A tram leaves with 23 passengers. At the first stop 9 get off and 16 get on. How many passengers "
     "are on the tram now?", "30", 2),
    ("A potter makes 6 bowls a day for 9 days. Then 4 of the bowls crack. How many bowls are not "
     "cracked?", "50", 2),
    ("Teo is 12 years old. His aunt is 3 times as old as he is. How many years older than Teo is his "
     "aunt?", "24", 2),
    ("A rope is 135 metres long. It is cut into 5 pieces of equal length. How many metres long is each "
     "piece?", "27", 1),
    ("A hen house gives 19 eggs on Monday and 29 on Tuesday. All the eggs go into cartons of 6. How many "
     "cartons are filled?", "8", 2),
)  # fmt: skip
_MEDIUM = (
    ("A print shop receives 43 boxes with 68 posters in each. It throws away 157 torn posters. How many "
     "posters are left?", "2767", 2),
    ("A tent costs 240 dollars. The shop takes 15% off that price and then adds 12 dollars for delivery. "
     "How many dollars does the buyer pay?", "216", 3),
    ("A cyclist rides for 3 hours at 24 km per hour and then for 2 hours at 17 km per hour. How many "
     "kilometres does she ride in all?", "106", 3),
    ("A theatre sells 128 adult tickets at 17 dollars each and 74 child tickets at 9 dollars each. How "
     "many dollars does it take in?", "2842", 3),
    ("A tank holds 960 litres of water. A farmer uses 3/8 of it in the morning and 1/4 of what remains "
     "in the evening. How many litres are left in the tank?", "450", 4),
    ("Noor scored 78, 85, 91 and 69 on four tests. What must she score on the fifth test for the mean of "
     "all five to be 82?", "87", 3),
    ("A school trip takes 317 pupils and 26 teachers. Each bus has 48 seats for them. What is the "
     "smallest number of buses that seats everyone?", "8", 3),
    ("Rafael buys 3 notebooks at 4.75 dollars each and 6 pencils at 0.85 dollars each. He pays with 50 "
     "dollars. How many dollars does he get back?", "30.65", 4),
    ("A rectangular field is 86 metres long and 47 metres wide. A fence runs all around it, except for "
     "one gap of 4 metres. The fence costs 13 dollars a metre. How many dollars does it cost?", "3406", 4),
    ("Two sisters share 1,092 stamps in the ratio 5 to 8. How many more stamps does one get than the "
     "other?", "252", 4),
)  # fmt: skip
_HARD = (
    ("A mill buys 386 sacks of grain at 27 dollars a sack. It loses 19 sacks to damp, and grinds each of "
     "the others into 14 bags of flour. It sells all the bags at 3 dollars each and pays 1,875 dollars "
     "in wages. With no other costs, how many dollars of profit does it make?", "3117", 6),
    ("A town has 48,000 residents. Its population grows by 15% in one year, shrinks by 5% in the next, "
     "and grows by 10% in the third. How many residents does it have after the three years?", "57684", 3),
    ("An empty pool holds 25,200 litres when full. One pipe alone fills it in 12 hours and another alone "
     "in 18 hours. Both run for 4 hours, and then the faster pipe is shut. How many more hours does the "
     "slower pipe need to fill the pool?", "8", 6),
    ("Two stations are 837 km apart. A train leaves the first for the second at 84 km per hour. Two hours "
     "later another leaves the second for the first at 139 km per hour. How many kilometres from the "
     "first station do they meet?", "420", 6),
    ("A museum sold 437 tickets for 6,071 dollars in all. A full ticket costs 17 dollars and a reduced "
     "one 10 dollars, and there are no other kinds. How many reduced tickets did it sell?", "194", 4),
    ("A welder earns 28 dollars an hour for the first 38 hours of a week, and one and a half times that "
     "for each further hour. One week she works 47 hours. A tax of 22% is taken from all her pay. How "
     "many dollars does she keep?", "1124.76", 6),
    ("A chemist mixes 36 litres of a liquid that is 25% alcohol with 24 litres of one that is 70% "
     "alcohol. How many litres of water must she add to make the mixture 20% alcohol? Volumes simply add "
     "up.", "69", 6),
    ("A hall has 34 rows of seats. The first row has 23 seats, and each later row has 3 more than the one "
     "before it. At a concert 178 seats stay empty, and each of the others is sold for 16 dollars. How "
     "many dollars do the seats bring in?", "36592", 6),
    ("A power company charges 0.18 dollars a unit for the first 350 units of a month, 0.24 dollars a unit "
     "for the next 400, and 0.31 dollars for each unit beyond those. It also charges a fixed 14.50 "
     "dollars a month. How many dollars is the bill for a month with 1,137 units?", "293.47", 6),
    ("A trader spends 1/3 of her money on cloth and then 240 dollars on thread. She spends 2/5 of what "
     "remains on dye and then 90 dollars on a cart. She has 1,326 dollars left. How many dollars did she "
     "start with?", "3900", 4),
)  # fmt: skip


def math30(selection: Selection) -> Dataset:
    """Easy, medium and hard alternate, so that a run of the first few cases covers all three."""
    graded = [
        (difficulty, problem)
        for three in zip(_EASY, _MEDIUM, _HARD, strict=True)
        for difficulty, problem in zip(("easy", "medium", "hard"), three, strict=True)
    ]
    cases = [
        word_problem(str(number), prompt, answer, difficulty, steps)
        for number, (difficulty, (prompt, answer, steps)) in enumerate(graded, 1)
    ]
    return Dataset(name="math30", cases=cases)
