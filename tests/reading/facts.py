"""Made-up facts, and what a lookup lists."""

from gr_pipeline.ledger.facts import Facts, FactsStore


def give_facts(me, record, cites=(), sha256="a" * 64, **fields):
    """`cites` are pairs of a number and a date."""
    cited = [
        {"text": f"क्र. {number}, दि. {day}", "number": number, "date": str(day)} for number, day in cites
    ]
    facts = Facts(unique_code=record.unique_code, sha256=sha256, cites=cited, **fields)
    FactsStore(me.workspace.facts).put(record.partition, [facts])


def listed(me, *arguments):
    typed = me.type(*arguments, "--json")
    assert typed.code == 0, typed.err
    return [row["unique_code"] for row in typed.json["tables"]["records"]]
