"""Each card, role and character as the browser shows it: its printed name, its icon and a line of rules."""

import re
from functools import cache

from bang_env.cards import FACTS, Aim, Colour, Effect, Kind
from bang_env.display import glossary as texts
from bang_env.editions import Edition
from bang_env.options import Options
from tabletop.core.narrator import ShownCard, Term, counted, printed

SUITS = {"h": "♥", "d": "♦", "c": "♣", "s": "♠"}
SUIT_NAMES = {"h": "hearts", "d": "diamonds", "c": "clubs", "s": "spades"}

_PRINTED = {
    "bang": "BANG!",
    "missed": "Missed!",
    "panic": "Panic!",
    "indians": "Indians!",
    "rev_carabine": "Rev. Carabine",
    "attack": "Attack!",
    "rv": "RV",
}

_LINES = {
    Effect.DRAW: "",
    Effect.SHOOT: "Shoot a player {where}.",
    Effect.SHOOT_ALL: "Shoot everyone else.",
    Effect.DODGE: "Dodge a shot.",
    Effect.BEER: "Gain {amount} life.",
    Effect.HEAL: "{who} {amount} life.",
    Effect.HEAL_ALL: "Everyone gains {amount} life.",
    Effect.STORE: "Everyone picks a card, you first.",
    Effect.STEAL: "Steal a card {where}.",
    Effect.STRIP: "Make a player discard a card.",
    Effect.STRIP_ALL: "All others lose a card.",
    Effect.INDIANS: "All others play {bang} or lose 1 life.",
    Effect.DUEL: "Trade {bang} cards until one of you is hit.",
    Effect.BARREL: "When shot, a heart dodges.",
    Effect.SCOPE: "Others are 1 nearer to you.",
    Effect.MUSTANG: "You are 1 farther away.",
    Effect.WEAPON: "Your shots reach distance {amount}.",
    Effect.JAIL: "A player may lose a turn.",
    Effect.DYNAMITE: "Moves on until it costs someone {amount} life.",
}

# A card that is not listed here has its effect's icon.
_ICON_OF_EFFECT = {
    Effect.DRAW: "cards",
    Effect.SHOOT: "blast",
    Effect.SHOOT_ALL: "bullets",
    Effect.DODGE: "swerve",
    Effect.BEER: "mug",
    Effect.HEAL: "plaster",
    Effect.HEAL_ALL: "saloon",
    Effect.STORE: "shop",
    Effect.STEAL: "hand",
    Effect.STRIP: "torn",
    Effect.STRIP_ALL: "torn",
    Effect.INDIANS: "arrows",
    Effect.DUEL: "duel",
    Effect.BARREL: "barrel",
    Effect.SCOPE: "scope",
    Effect.MUSTANG: "horse",
    Effect.WEAPON: "rifle",
    Effect.JAIL: "bars",
    Effect.DYNAMITE: "dynamite",
}

_ICONS = {
    "sheriff": "star",
    "deputy": "badge",
    "outlaw": "bandit",
    "renegade": "snake",
    "leader": "star",
    "survivor": "badge",
    "savior": "bandit",
    "loner": "snake",
    "stagecoach": "wagon",
    "wells_fargo": "chest",
    "volcanic": "revolver",
    "schofield": "revolver",
    "first_aid": "first-aid",
    "medical_supplies": "ambulance",
    "ammo_crate": "crate",
    "weapon_cache": "chest",
    "walker": "walker",
    "grenade": "grenade",
    "walker_herd": "herd",
    "rv": "van",
    "infection": "germ",
    "pistol": "revolver",
    "pet_walker": "walker chain",
    "tank": "tank",
    "escape": "door",
    "walker_raid": "herd",
    "medicine": "pills",
    "fence": "fence",
    "binocular": "binoculars",
    "crossbow": "crossbow",
    "roamer": "walker",
    "walker_bomb": "bomb",
    "lurker": "grave",
    "walker_brawl": "fist",
    "walker_shield": "shield",
    "body_armor": "vest",
    "riot_shield": "shield",
    "camouflage": "bush",
    "fresh_water": "drop",
}

# Portraits are put together from parts. They are our own, and resemble nobody.
_FACES = ("face-light", "face-tan", "face-brown", "face-dark")
_PORTRAITS = {
    "none": "cap",
    "bart_cassidy": "stubble hat-brown",
    "black_jack": "moustache hat-black",
    "calamity_janet": "hair-long hat-white",
    "el_gringo": "moustache sombrero",
    "jesse_jones": "kerchief hat-black",
    "jourdonnais": "beard hair-short",
    "kit_carlson": "beard hat-white",
    "lucky_duke": "moustache top-hat",
    "paul_regret": "spectacles bowler",
    "pedro_ramirez": "stubble headband",
    "rose_doolan": "hair-red flower",
    "sid_ketchum": "beard-grey spectacles",
    "slab_the_killer": "stubble eyepatch",
    "suzy_lafayette": "hair-fair flower",
    "vulture_sam": "beard-grey top-hat",
    "willy_the_kid": "kerchief hat-brown",
    "gabriel": "hair-short spectacles",
    "morgan": "beard headband",
    "rosita": "hair-long cap",
    "holly": "hair-fair headband",
    "axel": "beard-grey cap",
    "heath": "stubble spectacles headband",
    "lori": "hair-long",
}
_STAND_INS = (
    ("Dusty", "stubble hat-brown"),
    ("Ginger", "hair-red hat-white"),
    ("Ace", "moustache top-hat"),
    ("Boots", "hair-long headband"),
    ("Doc", "beard-grey spectacles"),
    ("Goldie", "hair-fair hat-black"),
    ("Patch", "beard eyepatch"),
    ("Slim", "kerchief bowler"),
)


@cache
def title_of(name: str) -> str:
    """The printed name of a card, a role or a character."""
    return _PRINTED.get(name) or printed(name)


def classic_name(names: Edition, name: str) -> str:
    """The classic edition's name for one of this edition's."""
    return next((old for old, new in names.renamed.items() if new == name), name)


def one(name: str) -> str:
    """A printed name with its article: `a Missed!`, or `an Evade`."""
    title = title_of(name)
    article = "an" if title[0] in "AEIOU" or title == "RV" else "a"
    return f"{article} {title}"


def shown_card(card: str) -> ShownCard:
    """A card of a view, such as `bang:qh`."""
    name, _, face = card.partition(":")
    return ShownCard(name=name, face=face[:-1].upper() + SUITS[face[-1]])


def face_in_words(face: str) -> str:
    """`qh` gives `the Q of hearts`."""
    return f"the {face[:-1].upper()} of {SUIT_NAMES[face[-1]]}"


def without_moves(text: str) -> str:
    """A text of the glossary, without what it says about typing moves."""
    text = re.sub(r" \(`[^`]*`\)", "", text)
    text = text.replace("`end`", "end your turn").replace(" with `play`", "").replace(" with `use`", "")
    return tidied(text.replace("`", ""))


def tidied(text: str) -> str:
    """A text without the full stop after a name such as BANG! at a sentence's end."""
    return text.replace("!.", "!")


def stand_in(seat: int) -> tuple[str, str]:
    """A nickname and a portrait for a player without a character."""
    nickname, parts = _STAND_INS[seat]
    return nickname, f"{_FACES[seat % len(_FACES)]} {parts}"


def terms(options: Options) -> dict[str, Term]:
    """The edition's roles, cards and characters, by name."""
    glossary = {name: without_moves(text) for name, text in texts.glossary(options, title_of).items()}
    found = {}
    for name in options.names.roles:
        found[name] = Term(kind="role", title=title_of(name), icon=_ICONS.get(name, "badge"), line=glossary[name])
    for kind, name in enumerate(options.kind_names):
        facts = FACTS[kind]
        found[name] = Term(
            kind="card",
            title=title_of(name),
            icon=_ICONS.get(name) or _ICON_OF_EFFECT.get(Effect(facts.effect), "cards"),
            line=_card_line(Kind(kind), options) or glossary[name],
            help=glossary[name],
            colour=Colour(facts.colour).label,
        )
    for number, name in enumerate(options.character_names):
        parts = _PORTRAITS.get(classic_name(options.names, name), "cap")
        icon = f"{_FACES[number % len(_FACES)]} {parts}"
        found[name] = Term(kind="character", title=title_of(name), icon=icon, line=glossary[name])
    return found


def _card_line(kind: Kind, options: Options) -> str:
    facts = FACTS[kind]
    sentences = []
    if facts.cost:
        sentences.append(f"Costs {counted(facts.cost, 'card')}.")
    if facts.draws:
        sentences.append(f"Draw {counted(options.number(kind, 'draws'), 'card')}.")
    sentences.append(
        "Reach {amount}, and no limit on {bang}" if kind == Kind.VOLCANIC else _LINES.get(facts.effect, "")
    )
    line = " ".join(sentences).strip()
    return line.format(
        bang=title_of(options.names.kinds[Kind.BANG]),
        amount=options.number(kind, "amount"),
        where=texts.range_in_words(facts.range),
        who="A player gains" if facts.aim == Aim.ANYONE else "Gain",
    )
