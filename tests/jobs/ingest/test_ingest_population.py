"""A made-up population whose site reuses ids and makes mistakes, while its keeper decides in any order.

Each stay has a charge that names its person, so that a record shows whose facts it holds.
"""

import os
import random
from dataclasses import dataclass

import pytest
from staged_nights import County, Row, charges_of, day_of

SURNAMES = ["ARLO", "BRENT", "COVE", "DRAKE", "ELM"]
GIVEN = ["ANN", "BOB", "CLEO", "DAN", "EVE", "FINN"]
IDS = [str(number) for number in range(101, 110)]  # so few that they are soon used again
SEEDS = range(int(os.environ.get("POPULATIONS", 3)))


@dataclass
class Person:
    number: int
    surname: str
    given: str
    born: str
    sex: str
    site_id: str = ""
    stays: int = 0

    def row(self):
        stay = f"{self.number}-{self.stays}"
        name = f"{self.surname}, {self.given}"
        return Row(self.site_id, name, self.born, f"B{stay}", f"person {stay}", self.sex)


class Town:
    def __init__(self, seed):
        self.dice, self.people, self.inside, self.used = random.Random(seed), [], {}, set()

    def _is_unique(self, surname, given, born):
        """Nothing could tell two people with one name and one birthdate apart."""
        is_new = (surname, given, born) not in self.used
        self.used.add((surname, given, born))
        return is_new

    def _date(self):
        return f"{self.dice.randint(1, 12)}/{self.dice.randint(1, 28)}/{self.dice.randint(1960, 1999)}"

    def _newcomer(self):
        """A stranger, or the twin or the namesake of someone whose id they take if it is free."""
        dice = self.dice
        like, kind = dice.choice([None, *self.people]), dice.choice(["stranger", "twin", "namesake"])
        while True:
            surname, given, born = dice.choice(SURNAMES), dice.choice(GIVEN), self._date()
            if like and kind == "twin":
                surname, born = like.surname, like.born
            elif like and kind == "namesake":
                surname, given = like.surname, like.given
            if self._is_unique(surname, given, born):
                break
            kind = "stranger"
        person = Person(
            len(self.people), surname, given, born, dice.choice("FM"), like.site_id if like else ""
        )
        self.people.append(person)
        return person

    def _correct(self, person):
        dice = self.dice
        field, value = dice.choice(
            [("surname", person.surname + "S"), ("given", person.given + "A"), ("born", self._date())]
        )
        now = {"surname": person.surname, "given": person.given, "born": person.born} | {field: value}
        if self._is_unique(**now):
            setattr(person, field, value)

    def next_day(self):
        dice = self.dice
        for person in [person for person in self.inside.values() if dice.random() < 0.25]:
            del self.inside[person.site_id]
        for person in [person for person in self.inside.values() if dice.random() < 0.15]:
            self._correct(person)
        for _ in range(dice.randint(1, 3) + 4 * (not self.people)):
            outside = [person for person in self.people if person not in self.inside.values()]
            if free := [number for number in IDS if number not in self.inside]:
                person = dice.choice(outside) if outside and dice.random() < 0.4 else self._newcomer()
                if person.stays and dice.random() < 0.3:
                    self._correct(person)
                if person.site_id not in free:
                    if person.stays:  # the site keeps a person's id, so they wait until it is free
                        continue
                    person.site_id = dice.choice(free)
                person.stays += 1
                self.inside[person.site_id] = person

    def nights(self, count):
        """Each night's rows and gaps. Some miss a page and say so, and some lose most rows in silence."""
        for _ in range(count):
            self.next_day()
            rows, luck = [person.row() for person in self.inside.values()], self.dice.random()
            self.dice.shuffle(rows)
            yield (rows[::2], ["missed a page"]) if luck < 0.15 else (rows[:2] if luck < 0.3 else rows, [])


def people_in(charges):
    return {charge.split()[1].partition("-")[0] for charge in charges}


def person_of(entity):
    (person,) = people_in(one.value("name") for name, one, _ in entity.walk("") if name == "charge")
    return person


def decide_truthfully(county, case):
    same = [one.id for one in case.candidates if person_of(one.entity) == person_of(case.entity)]
    county.decide(case, same[0] if same else None)


def check(county, listed):
    """No record has two people's facts, and nobody is gone on a night that listed them."""
    for night in county.nights():
        if night.state != "doubtful":
            open_charges = set()
            for record in county.records(night.run):
                assert len(people_in(charges_of(record))) == 1, record
                # Someone who has left stays gone while their return is held.
                if record["gone"] == night.date or (record["gone"] and not night.held):
                    assert people_in(charges_of(record)).isdisjoint(people_in(listed[night.run])), record
                open_charges |= set() if record["gone"] else set(charges_of(record))
            assert night.held or open_charges >= set(listed[night.run])
    for record in county.records():
        assert None not in (record["full_name"], record["birthdate"], record["person_id"])
        runs = [n.run for n in county.nights() if set(listed[n.run]) & set(charges_of(record))]
        assert record["last_seen"] in map(day_of, runs)


def act(county, dice):
    """Do one thing that a keeper might, of those that are possible."""
    doubtful = [night.run for night in county.nights() if night.state == "doubtful"]
    actions = [(county.redo, dice.randint(1, county.last_run))]
    actions += [(lambda case: decide_truthfully(county, case), case) for case in county.held()]
    actions += [(county.undo, review) for review in county.decided()[:1]]
    actions += [(county.accept, run) for run in doubtful]
    action, argument = dice.choice(actions)
    action(argument)


def finish(county, dice):
    while True:
        doubtful = [night.run for night in county.nights() if night.state == "doubtful"]
        if not (left := [*doubtful, *county.held()]):
            return
        chosen = dice.choice(left)
        county.accept(chosen) if isinstance(chosen, int) else decide_truthfully(county, chosen)


def facts(county):
    """All that the records say, without the ids that each workspace makes for itself."""
    return sorted(
        (
            charges_of(one),
            *(one[name] for name in ("full_name", "birthdate", "first_seen", "last_seen", "gone")),
            [(stay["booking_id"], stay["first_seen"], stay["release_date"]) for stay in one["booking"]],
        )
        for one in county.records()
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_who_is_who_does_not_depend_on_the_order_of_decisions(seed):
    shown = list(Town(seed).nights(8))
    listed = {run: [row.charge for row in rows] for run, (rows, _) in enumerate(shown, 1)}
    dice, outcomes = random.Random(seed), []
    for folder, is_eager in (("eager", True), ("late", False)):
        with County("", folder) as county:
            for rows, gaps in shown:
                county.night(*rows, gaps=gaps)
                for _ in range(dice.randint(0, 3) * is_eager):
                    act(county, dice)
                if is_eager:
                    check(county, listed)
            check(county, listed)
            finish(county, dice)
            check(county, listed)
            ids = {one["id"]: charges_of(one) for one in county.records()}
            outcomes.append(facts(county))
            county.redo(1)
            assert facts(county) == outcomes[-1]
            assert {one["id"]: charges_of(one) for one in county.records()} == ids
    assert outcomes[0] == outcomes[1]
    everyone = people_in(charge for charges in listed.values() for charge in charges)
    assert sorted(min(people_in(charges)) for charges, *_ in outcomes[0]) == sorted(everyone)
