"""The rules of BANG! in brief, and help on each name. `{bang}` in a text stands for the edition's name of that card."""

from collections import Counter
from collections.abc import Callable

from bang_env import house_rules
from bang_env.cards import ANY_DISTANCE, FACTS, WEAPON_REACH, Aim, Colour, Effect, Kind
from bang_env.characters import Character, Role
from bang_env.options import Options
from bang_env.rules.powers import TRAITS, help_on

UNDESCRIBED = "There is no description of this yet."

_BRIEF = """\
{players} players have secret roles: {role_counts}. Only {known} is known to all, and a role is shown when its \
player is eliminated.
The {sheriff} and each {deputy} win when every {outlaw} and {renegade} is eliminated. A {renegade} wins by being the \
last player left. If the {sheriff} falls in any other way, every {outlaw} wins. The eliminated still win with their \
side. After {max_turns} turns everyone loses.
In your turn you draw two cards, play any number, and `end`; then you discard until you hold no more cards than you \
have life. You may play one {bang} a turn, at a player within your reach, which is 1 without a weapon. Distance is the \
shorter way round the players still in. A shot costs 1 life unless it is dodged with {missed}.
At 0 life you are eliminated, unless you play {beer} at once. Whoever eliminates any {outlaw} draws {bounty} cards. \
The {sheriff} discards everything for eliminating a {deputy}.
A check turns up the top card of the deck for its suit. No table holds two cards of one name."""

_GREY = "A grey card is laid on your table with `play`, and spent later with `use`."

_WALKERS = """\
The eliminated come back as Walkers, with full life and no cards, and then win only with the Walkers: when Walkers in \
play outnumber the living. Otherwise they count as eliminated, and if the {sheriff} falls with no {outlaw} living and \
no {renegade} alone, nobody wins. A Walker may not aim a shot or a {duel} at another, and one who falls again is out \
for good."""

_ROLES = {
    Role.SHERIFF: "Known to all. Wins when every {outlaw} and {renegade} is eliminated.",
    Role.DEPUTY: "Wins with the {sheriff}, when every {outlaw} and {renegade} is eliminated.",
    Role.OUTLAW: "Wins when the {sheriff} is eliminated, unless a {renegade} is then the only player left.",
    Role.RENEGADE: "Wins by being the last player left, so the {sheriff} must fall last.",
}

_EFFECTS = {
    Effect.SHOOT: "Shoot a player {where}.",
    Effect.SHOOT_ALL: "Shoot every other player.",
    Effect.DODGE: "Dodge a shot.",
    Effect.BEER: "Gain {amount} life, even to save yourself at 0. {beer_in_duel}",
    Effect.HEAL: "{who} {amount} life.",
    Effect.HEAL_ALL: "Everyone gains {amount} life.",
    Effect.STORE: "One card a player is turned up, and each picks one, you first.",
    Effect.STEAL: "Take a card from a player {where}: one from their table, or a random one from their hand.",
    Effect.STRIP: "A player {where} discards a card: one that you pick from their table, or a random hand card.",
    Effect.STRIP_ALL: "Every other player discards a card: one that you pick from their table, or a random hand card.",
    Effect.INDIANS: "Every other player gives up one {bang} or loses 1 life.",
    Effect.DUEL: "A player {where} and you play {bang} in turn, they first. The first to pass loses 1 life.",
    Effect.BARREL: "When you are shot, check: a heart dodges.",
    Effect.SCOPE: "Others are 1 nearer to you.",
    Effect.MUSTANG: "You are 1 farther from others.",
    Effect.WEAPON: "A weapon with a reach of {amount}. It replaces your old one.",
    Effect.JAIL: "Put it on another player, but not the {sheriff}. They check once: without a heart they lose a turn.",
    Effect.DYNAMITE: "Its holder checks before each turn: spades 2 to 9 cost {amount} life, or else it moves on.",
}

_EXTRAS = {Kind.BANG: "You may play one a turn.", Kind.VOLCANIC: "With it you may play {bang} any number of times."}

_MOVES = {
    "end": "Stop playing cards in this turn.",
    "pass": "Decline. Against an attack, that costs 1 life.",
    "power": "Use your character's power.",
    "take": "Name the card to take or remove. `take hand` is a random card of their hand.",
}


Naming = Callable[[str], str]
"""Gives the form in which a text shows a name. By default that is the name itself, as moves write it."""


def brief(options: Options, shown: Naming = str) -> str:
    """The rules in brief, under these options."""
    paragraphs = [_BRIEF]
    if options.expansion:
        paragraphs.append(_GREY)
    if options.walkers:
        paragraphs.append(_WALKERS)
    changes = _house_rules(options, shown)
    if changes:
        paragraphs.append(f"House rules: {' '.join(changes)}")

    counts = Counter(options.names.roles[role] for role in options.roles_dealt)
    sheriff = options.names.roles[Role.SHERIFF]
    known = [f"the {shown(sheriff)}"]
    known += [f"each {shown(role)}" for role in options.open_roles if role != sheriff and role in counts]
    return "\n".join(paragraphs).format(
        **_names(options, shown),
        players=options.players,
        role_counts=", ".join(f"{count} {shown(role)}" for role, count in counts.items()),
        max_turns=options.max_turns,
        bounty=options.bounty,
        known=" and ".join(known),
    )


def _house_rules(options: Options, shown: Naming) -> list[str]:
    """A sentence for each house rule that the rest of the brief does not show."""
    rules = []
    if options.deck:
        copies = ", ".join(f"{count} {shown(name)}" for name, count in options.deck.items())
        rules.append(f"The deck has {len(options.printed)} cards, with {copies}.")
    for name in options.cards:
        rules.append(f"{shown(name)}: {_card_help(Kind(options.kind_number(name)), options, shown)}")
    if options.beer_in_duel:
        rules.append("{beer} works even when only two players are left.")
    if options.walker_reward != house_rules.DEFAULTS["walker_reward"]:
        rules.append(f"A Walker's win scores {options.walker_reward:g}, any other win 1, and a loss -1.")
    if Role.OUTLAW not in options.roles_dealt:
        rules.append("No {outlaw} is dealt, so if the {sheriff} falls with no {renegade} alone, nobody wins.")
    return rules


def glossary(options: Options, shown: Naming = str) -> dict[str, str]:
    """Help on each role, card, character and kind of move, by the edition's name for it."""
    names = _names(options, shown)
    entries = {}
    for role, name in enumerate(options.names.roles):
        entries[name] = _ROLES[Role(role)].format_map(names)
    for kind, name in enumerate(options.kind_names):
        entries[name] = _card_help(Kind(kind), options, shown)
    for character, name in enumerate(options.character_names):
        entries[name] = _character_help(Character(character), options).format_map(names)
    return entries | _MOVES


def _names(options: Options, shown: Naming) -> dict[str, str]:
    """The edition's name for each role and card, by its classic name."""
    return {code.label: shown(options.names.name_of(code)) for code in (*Role, *Kind)}


def _character_help(character: Character, options: Options) -> str:
    if character == Character.LORI and options.number(Kind.BEER, "amount") > TRAITS[character]["beer"]:
        return "Gains no more from {beer} than others do, under these house rules."
    return help_on(character, options.official) or UNDESCRIBED


def _card_help(kind: Kind, options: Options, shown: Naming) -> str:
    """It is put together from the card's facts, so that a new card has help and a changed one stays right."""
    facts = FACTS[kind]
    sentences = []
    if facts.colour == Colour.GREY:
        when = "when you are shot" if facts.effect == Effect.DODGE else "in a later turn"
        sentences.append(f"Lay it on your table, and `use` it once {when}:")
    sentences += ["Discard one more card to play it."] * facts.cost
    if facts.draws:
        sentences.append(f"Draw {options.number(kind, 'draws')}.")
    if facts.effect != Effect.DRAW:
        sentences.append(_EFFECTS.get(Effect(facts.effect), UNDESCRIBED))
    if kind in _EXTRAS:
        sentences.append(_EXTRAS[kind])
    if facts.colour == Colour.BLUE and facts.effect not in (Effect.JAIL, Effect.DYNAMITE):
        sentences.append("It stays on your table.")
    beer_works = "works even" if options.beer_in_duel else "does nothing"
    return " ".join(sentences).format(
        **_names(options, shown),
        amount=options.number(kind, "amount"),
        beer_in_duel=f"It {beer_works} when only two players are left.",
        where=range_in_words(facts.range),
        who="Any one player gains" if facts.aim == Aim.ANYONE else "Gain",
    )


def range_in_words(card_range: int) -> str:
    """How far a card reaches, as in `within distance 1`."""
    if card_range == WEAPON_REACH:
        return "within your reach"
    if card_range == ANY_DISTANCE:
        return "at any distance"
    return f"within distance {card_range}"
