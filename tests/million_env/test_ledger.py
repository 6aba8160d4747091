"""Random games against a ledger that is kept from the moves alone, and shares no code with the engine."""

import random
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest

import million_env
from million_env.display.text import sentence
from tests.million_env.scenes import column, question
from tests.million_env.test_contract import VARIANTS

ODD_DECK = [
    {"amount": amount, "ante": amount % 4, "symbol": ["crook", "snitch", None][amount % 3]} for amount in range(9)
]
OPTIONS = [
    *(variant.options for variant in VARIANTS),
    {"players": 8, "laps": 0},
    {"players": 7, "official": True, "binding": False, "starting_cash": 1, "loot_deck": ODD_DECK},
]


class Promise(NamedTuple):
    payer: int
    payee: int
    amount: int


class Ledger:
    """Each seat's cash, threat cards and tallies, worked out from the moves. `antes` has the seats that are in."""

    def __init__(self, game):
        self.options = game.rules.options
        self.cash = column(game, "cash")
        self.threats = [0] * game.players
        self.counts = [Counter() for _ in range(game.players)]

    def start_round(self, card):
        self.card = card
        self.named = None
        self.roles = {}
        self.antes = {}
        self.answers = {}
        self.promises = []

    def take_from(self, seat, amount):
        amount = min(amount, self.cash[seat])
        self.cash[seat] -= amount
        return amount

    def count(self, seat, what, amount=1):
        self.counts[seat][f"{what}_{self.roles[seat]}"] += amount

    def gain(self, seat, amount):
        self.cash[seat] += amount
        self.count(seat, "take", amount)

    def lose(self, seat, amount):
        paid = self.take_from(seat, amount)
        self.count(seat, "loss", paid)
        return paid

    def pay(self, payer, payee, amount):
        paid = self.take_from(payer, amount)
        self.cash[payee] += paid
        self.counts[payer]["paid"] += paid
        self.counts[payee]["received"] += paid

    def leave(self, seat):
        self.cash[seat] += self.antes.pop(seat)
        self.counts[seat]["leaves"] += 1

    def record(self, seat, asked, move):
        match asked, move.verb:
            case _, "choose":
                self.roles[seat] = move.role
                self.antes[seat] = self.take_from(seat, self.card["ante"])
                self.count(seat, "chose")
            case _, "claim":
                self.counts[seat].update(claims=1, lies=int(move.role != self.roles[seat]))
            case _, "peek":
                self.threats[seat] -= 1
                self.counts[seat]["peeks"] += 1
            case "turn", "leave":
                self.leave(seat)
            case "turn", "offer" | "demand" | "promise":
                self.proposal = seat, move
            case _, "accept":
                self.close_deal(*self.proposal)
            case "last_call", answer:
                self.answer(seat, answer)
            case _, "name":
                self.named = move.role
            case "promise", decision:
                self.settle(seat, decision)

    def close_deal(self, seat, move):
        payer, leaver = (move.target, seat) if move.verb == "demand" else (seat, move.target)
        if move.verb == "promise":
            self.promises.append(Promise(payer, leaver, move.amount))
        else:
            assert self.cash[payer] >= move.amount
            self.pay(payer, leaver, move.amount)
        self.leave(leaver)

    def answer(self, seat, answer):
        self.answers[seat] = answer
        if self.answers.keys() == self.antes.keys():
            for leaver in [other for other, said in self.answers.items() if said == "leave"]:
                self.leave(leaver)

    def heist(self):
        held = Counter(self.roles[seat] for seat in self.antes)
        survivors = {}
        for seat, ante in self.antes.items():
            role = self.roles[seat]
            lives = held[role] == 1 and role != self.named
            if lives:
                survivors[role] = seat
                self.count(seat, "survived")
                if role == "brute":
                    self.threats[seat] += 1
            self.counts[seat]["survived" if lives else "knocked_out"] += 1
            brute_keeps_ante = role == "brute" and (self.named != "brute" or self.options["official"])
            if lives or brute_keeps_ante:
                self.cash[seat] += ante
            else:
                self.count(seat, "loss", ante)
        if self.options["official"] and list(survivors) == ["snitch"]:
            self.lose(survivors.pop("snitch"), 3)
        self.split(survivors)
        self.promises = [promise for promise in self.promises if promise.payer in survivors.values()]
        while self.promises and self.options["binding"]:
            self.settle(self.promises[0].payer, "keep")

    def split(self, survivors):
        loot = self.card["amount"]
        if "mastermind" in survivors:
            loot += 2
        for seat in survivors.values():
            self.gain(seat, loot // len(survivors))
        for role, seat in survivors.items():
            if "driver" in survivors and role != "driver":
                self.gain(survivors["driver"], self.lose(seat, 1))
        if "crook" in survivors and "brute" in survivors:
            self.gain(survivors["crook"], self.lose(survivors["brute"], 2))
        if self.card["symbol"] in survivors:
            self.gain(survivors[self.card["symbol"]], 1)

    def settle(self, seat, decision):
        payer, payee, amount = self.promises.pop(0)
        assert payer == seat
        self.counts[seat]["promises_kept" if decision == "keep" else "promises_broken"] += 1
        self.pay(payer, payee, amount if decision == "keep" else 0)


def lively_move(game, rng):
    """A random kind of move and then a random move of that kind, with few leaving: so heists are crowded."""
    moves = game.legal_moves()
    verbs = sorted({move.verb for move in moves})
    weights = [0.2 if verb in ("leave", "accept") else 1 for verb in verbs]
    (verb,) = rng.choices(verbs, weights)
    return rng.choice([move for move in moves if move.verb == verb])


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: str(options)[:60])
@pytest.mark.slow
def test_every_change_of_cash_and_every_tally_is_accounted_for(options):
    for seed in range(6):
        game = million_env.new_game(seed=seed, **options)
        rng = random.Random(seed)
        ledger = Ledger(game)
        cards = game.snapshot()["loot"]
        asked = question(game)
        ledger.start_round(cards.pop(0))
        while not game.is_over:
            move = lively_move(game, rng)
            ledger.record(game.current_seat, asked, move)
            game.apply(move)
            before = asked
            asked = question(game)
            if before in ("last_call", "name") and asked not in ("last_call", "name"):
                ledger.heist()
            if asked == "choose" and before != "choose":
                assert not ledger.promises
                assert max(ledger.cash) < (16 if options.get("quick") else 20)
                ledger.start_round(cards.pop(0))
            players = game.snapshot()["players"]
            assert [player["cash"] for player in players] == ledger.cash
            assert [player["threats"] for player in players] == ledger.threats
            assert min(ledger.cash) >= 0
        assert game.winners == [seat for seat, cash in enumerate(ledger.cash) if cash == max(ledger.cash)]
        for seat, counts in enumerate(ledger.counts):
            tallies = game.tallies(seat)
            assert tallies.pop("cash") == ledger.cash[seat]
            assert tallies.pop("rounds") == game.snapshot()["round"]
            assert tallies.pop("lies_shown") <= tallies["lies"]
            assert Counter(tallies) == counts
        assert all(sentence(event) for event in game.events())


def most_decisions(players, rounds, laps):
    return rounds * (3 * players + 1 + laps * (2 * players + 1)) + rounds - 1


@pytest.mark.parametrize("options", [each for each in OPTIONS if each.get("binding", True)], ids=str)
def test_rewards_sum_to_zero_and_games_keep_within_the_bound(options):
    batch = million_env.batch(200, seed=1, **options)
    bound = most_decisions(batch.rules.players, 6 if options.get("quick") else 8, options.get("laps", 2))
    ages = np.zeros(len(batch), int)
    finished = 0
    for _ in range(bound + 1):
        rewards, done = batch.step(batch.sample())
        ages += 1
        assert ages.max() <= bound
        assert batch.states["players"]["cash"].min() >= 0
        assert abs(rewards.sum(axis=1)).max() < 1e-6
        ages[done] = 0
        finished += done.sum()
    assert finished >= 200


@pytest.mark.parametrize("laps", [1, 4])
def test_the_most_talkative_table_meets_the_bound_for_a_round(laps):
    game = million_env.new_game(seed=0, players=8, laps=laps)
    decisions = 0
    wishes = ["ask_roles", "promise", "reject", "stay", "pass", "claim"]
    game.apply("choose snitch")
    for _ in range(7):
        game.apply("choose driver")
    while question(game) != "choose":
        game.apply(next(move for wish in wishes for move in game.legal_moves() if move.verb == wish))
        decisions += 1
    assert 8 + decisions == most_decisions(8, 1, laps)
