"""The household demo lives a year with a store, beside a plain reference that goes through it hour by hour."""

import random
import re
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from servers import Web

from conation import Agent, VirtualClock
from conation.interfaces.demos.household import PROGRAM, START

HOUR = timedelta(hours=1)
PRICES = {"rent": 100, "flight": 120, "hotel": 90, "gift": 60, "shop": 70}
"""The most important first."""
EDITED = 200 * 24


def local(hour):
    return (START.astimezone(UTC) + hour * HOUR).astimezone(START.tzinfo)


def lives(seed):
    """The hours at which each life begins and ends. One gap is a week long."""
    chance, found, hour = random.Random(seed), [], 0
    while hour < 365 * 24:
        found.append((hour, end := min(hour + chance.randint(1, 400), 365 * 24)))
        is_holiday = hour < 116 * 24 <= end
        hour = end + (7 * 24 if is_holiday else chance.choice([0, 0, 1, 5, 30]))
    return found


def due(hour, is_edited):
    time = local(hour)
    yield from ["rent"] * ((time.day, time.hour) == (1, 8))
    yield from ["shop"] * ((time.weekday(), time.hour) == ((4, 16) if is_edited else (5, 10)))
    yield from ["remind"] * (time.weekday() < 5 and time.hour == 9)
    yield from ["haircut"] * ((time.date() - START.date()).days % 56 == 3 and time.hour == 8)
    yield from ["gift"] * (f"{time:%F %H}" == "2027-03-28 12")
    yield from ["flight", "hotel"] * (f"{time:%F %H}" == "2027-07-01 12")


def reference(lives):
    """What is done, each with its hour; what each month spends; and the notices."""
    done, spent, notices = [], Counter(), []
    waiting, held, shop_by, is_edited, last = [], [], None, False, -1
    for first, end in lives:
        for hour in range(first, end + 1):
            month = f"{local(hour):%Y-%m}"
            new = [task for missed in range(last + 1, hour + 1) for task in due(missed, is_edited)]
            if "shop" in waiting and (hour > shop_by or "shop" in new):
                waiting.remove("shop")
                notices.append("Expired: the … bill")
            done += [(hour, "remind")] * (hour > last and "remind" in due(hour, is_edited))
            done += [(hour, "haircut")] * ("haircut" in new)
            waiting += [task for task in PRICES for _ in range(new.count(task) if task == "rent" else task in new)]
            shop_by = hour + 24 if "shop" in new else shop_by
            last, is_edited = hour, first >= EDITED
            for task in sorted(waiting, key=list(PRICES).index):
                if spent[month] + PRICES[task] <= 400 and not (task == "hotel" and "flight" in waiting):
                    waiting.remove(task)
                    spent[month] += PRICES[task]
                    held += [task] * (task in ("flight", "hotel"))
                    done += [(hour, task)] * (task not in held)
                    notices += ["Question 1: paying … for the …"] * (task == "flight")
        done, held = done + [(end, task) for task in held], []
    return sorted(done), spent, notices


@pytest.mark.parametrize("seed", [1, 2])
def test_every_occurrence_every_month_and_every_notice(tmp_path, seed):
    done, spent = [], Counter()

    def did(what):
        done.append((round((agent.now.timestamp() - START.timestamp()) / 3600), str(what)))

    def pay(what, amount):
        did(what)
        spent[f"{agent.now:%Y-%m}"] += amount

    def book(who, start):
        assert datetime.fromisoformat(start).weekday() < 5
        assert "09:00" <= start[11:16] <= "16:30"
        did("haircut")

    (tmp_path / "0").mkdir()
    with Web() as hook:
        for number, (first, end) in enumerate(lives(seed)):
            program = PROGRAM.read_text()
            program = program.replace('saturday at "10:00"', 'friday at "16:00"') if first >= EDITED else program
            clock = VirtualClock(local(first).astimezone(UTC) if number else START)
            with Agent(program, store=tmp_path / str(number) / "home.db", clock=clock) as agent:
                agent.action(pay)
                agent.action(book)
                agent.action(lambda text: did("remind"), name="say")
                agent.notify(f"json://{hook.address}")
                agent.run((end - first) * HOUR)
                for question in agent.questions:
                    agent.answer(question.id, "yes")
                agent.run(0)
                shutil.copytree(tmp_path / str(number), tmp_path / str(number + 1))  # As a kill would leave it.
    notices = [re.sub(r"^\S+ \S+ ", "", one["message"]) for one in hook.posted]
    assert (sorted(done), spent, notices) == reference(lives(seed))
    assert len(done) > 300
    assert "Expired: the … bill" in notices
