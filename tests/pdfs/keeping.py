"""What the custody tests share."""

import json

from gr_pipeline.run.validate import Validate


def archived(me, count, **options):
    """GRs that a daily run has downloaded, captured and uploaded."""
    documents = me.publish(count, **options)
    assert me.daily().status == "ok"
    return documents


def do(me, *arguments, code=0):
    """Type a command, and check its exit code and that the ledger is still valid."""
    typed = me.type(*arguments, "--json")
    assert typed.code == code, typed.out
    assert [error for error in Validate(me.context()).run().errors if error.kind != "bad_path"] == []
    return typed.json


def counted(result, *names):
    return tuple(result["counters"].get(name, 0) for name in names)


def faults(result):
    return sorted((error["subject"], error["kind"]) for error in result["errors"])


def canonical(document):
    return f"LFS/pdfs/mahfin/{document.date:%Y-%m}/{document.code}.pdf"


def older(document):
    return canonical(document).replace("LFS/", "LFS/mahGRs/")


def write(root, path, content):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(content)
    return root / path


def move(me, old, new):
    write(me.root, new, (me.root / old).read_bytes())
    (me.root / old).unlink()


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    return bytes(content)


def stored(me):
    """Every file in the PDF folders, with its bytes."""
    return {
        path: data for path, data in me.files().items() if path.startswith("LFS/") and ".pdf" in path.lower()
    }


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def newest_plan(me):
    return lines(max(me.workspace.documents.glob("plans/*"), key=lambda path: path.stat().st_mtime_ns))


def history(me):
    return [entry for path in sorted(me.workspace.runs.glob("*/*/downloads.jsonl")) for entry in lines(path)]


def put_on_hub(me, files):
    """In large-file storage, as a sync would."""
    me.box.hub.seed({".gitattributes": b"LFS/** filter=lfs diff=lfs merge=lfs -text\n"})
    me.box.hub.seed(files)


def confirm_on_hub(me):
    """Put the local PDFs in the dataset, and let a run see them there."""
    put_on_hub(me, stored(me))
    me.run("weekly", "gr-site")
    assert all(version.on_hub for record in me.records.values() for version in record.versions)


def with_two_versions(me, later_pdf):
    (first,) = archived(me, 1)
    me.box.portal.reupload(first, later_pdf)
    me.monthly(), me.weekly()
    assert len(me.record(first).versions) == 2
    return first
