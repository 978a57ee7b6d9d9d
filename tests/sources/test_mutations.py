"""Damaged replies and a damaged archive.toml, from fixed seeds: each is read or refused."""

import json
import random

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.settings import Settings
from tests.stand_ins import Reply

SEEDS = 8
ODD_VALUES = (
    *(None, True, 0, -1, 1.5, 10**30, float("inf"), [], [None], ["a"], {}, {"en": 1}),
    *(
        "",
        " ",
        "\0",
        "\ud800",
        "../..",
        "x" * 300,
        "0001-01-01",
        "9999-12-31",
        "http://",
        "http://[",
        "file:///a",
    ),
)
ODD_TOML = (
    *('""', '" "', '"\\u0000"', '"ckan"', '"maharashtra"', '"http://["', '"http://127.0.0.1:99999"'),
    *('"http://xn--"', '"http://\\u0001"', "[]", '[""]', '["xn--"]', '["a:69999"]', '["1.2.3.999"]', "[[]]"),
    *("0", "-1", "inf", "true", "{}", "0001-01-01", "2020-01-01T10:00:00Z", "[{requests = 1, seconds = 0}]"),
)


def places_in(value):
    """Each container with each of its keys, at any depth."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def mutated(body, chance):
    reply = json.loads(body)
    container, key = chance.choice(list(places_in(reply)))
    if chance.random() < 0.2:
        del container[key]
    else:
        container[key] = chance.choice(ODD_VALUES)
    return json.dumps(reply).encode()


def test_a_damaged_reply_is_no_bug_and_leaves_a_valid_ledger(me, site, today):
    site.publish(2, today)
    me.workspace.config_file.write_text(f"since = {today.replace(day=1)}\n{site.config()}")
    for seed in range(SEEDS):
        chance = random.Random(f"{site.source} {seed}")
        site.clear_faults()
        site.fail("api", Reply.edited(lambda body, chance=chance: mutated(body, chance)), skip=seed % 4 // 3)
        me.wait(hours=5)  # so that no quota is spent
        assert me.monthly(restart=True).status in ("ok", "partial"), seed
    assert me.type("validate").code == 0


def test_a_damaged_archive_toml_is_refused_by_name_or_gives_a_client(me, ckan):
    lines = ["since = 2020-01-01", "hosts = []", "limits = []", *ckan.config("wayback").splitlines()]
    settings, outcomes = Settings.from_env(me.env), set()
    for seed in range(300):
        chance, changed = random.Random(seed), list(lines)
        place = chance.randrange(len(lines))
        name, cut = lines[place].partition(" = ")[0], chance.randrange(len(lines[place]) + 1)
        changed[place] = f"{name} = {chance.choice(ODD_TOML)}" if seed % 5 else lines[place][:cut]
        me.workspace.config_file.write_text("\n".join(changed))
        try:
            outcomes.add(bool(Context(settings).source.departments))
        except UsageError as error:
            assert "archive.toml" in str(error), changed[place]
            outcomes.add(False)
    assert outcomes == {True, False}
