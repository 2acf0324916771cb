"""The names and dishes of the fictional city."""

STREET_NAMES = (
    "Anchor Beacon Cinder Dune Ember Fable Gull Heron Ivory Juniper Kite Lantern Mirage Nettle Orchard Pebble "
    "Quill Riddle Saffron Thistle Umber Velvet Willow Yarrow Zephyr"
)

FIRST_NAMES = (
    "Amber Bashful Copper Crooked Dancing Drowsy Floating Gilded Hidden Hungry Jolly Lost Lucky Misty Paper "
    "Purple Quiet Rusty Salty Silver Tiny Wandering Whistling Wobbly"
)

SECOND_NAMES = (
    "Badger Balloon Comet Compass Dodo Dragon Fork Griffin Kettle Ladle Mermaid Moon Otter Pelican Phoenix "
    "Skillet Spoon Teapot Unicorn Walrus"
)

# By cuisine: its vegan dishes, its other vegetarian ones, and the rest. A star marks what is gluten-free.
DISHES = {
    "Italian": (
        "pasta arrabbiata, bean soup*",
        "margherita pizza, mushroom risotto*",
        "beef ragu, veal cutlet, tuna linguine, roast chicken*, anchovy pizza, meatballs",
    ),
    "Indian": (
        "chana masala*, potato samosas",
        "palak paneer*, cheese naan",
        "lamb biryani*, fish curry*, keema paratha, chicken roll, lamb samosas, mutton naan",
    ),
    "Thai": (
        "tofu green curry*, spring rolls",
        "egg noodles, herb omelette*",
        "chicken satay, beef salad*, duck noodles, fish cakes, basil chicken, beef noodle soup",
    ),
    "Mexican": (
        "bean tacos*, cactus burrito",
        "cheese quesadilla, ranch eggs*",
        "beef burrito, fish tacos, chicken tamales*, steak fajitas, chicken torta, ceviche*",
    ),
    "Japanese": (
        "avocado rolls*, tofu udon",
        "egg fried rice, cabbage pancake",
        "salmon sashimi*, chicken ramen, tuna rolls*, beef bowl, chicken katsu, grilled mackerel*",
    ),
    "Lebanese": (
        "falafel wrap, lentils and rice*",
        "halloumi salad*, cheese flatbread",
        "lamb kofta*, chicken shawarma, kibbeh, baked fish*, lamb flatbread, beef pastries",
    ),
    "French": (
        "ratatouille*, tomato tart",
        "leek quiche, cheese souffle",
        "duck confit*, steak sandwich, chicken pie, grilled trout*, beef stew, salmon in pastry",
    ),
    "Ethiopian": (
        "red lentil wat*, lentil sambusa",
        "spiced cheese*, buttered flatbread",
        "chicken wat*, beef tibs*, beef sambusa, fried fish, lamb sandwich, chicken pastry",
    ),
    "Chinese": (
        "sesame noodles, garlic greens*",
        "tomato and egg*, chive dumplings",
        "roast duck, beef chow mein, steamed bass*, chicken buns, cumin lamb*, lemon chicken",
    ),
    "Grill": (
        "bean burger, charred corn*",
        "macaroni cheese, grilled cheese",
        "rib-eye steak*, hamburger, fried chicken, lamb chops*, fish and chips, brisket roll",
    ),
}
