"""Short ways to fill a workspace and sync it."""

from gr_pipeline.publish.sync import SyncHub
from tests.stand_ins import made_up_pdf


def write(me, path, content):
    (me.root / path).parent.mkdir(parents=True, exist_ok=True)
    (me.root / path).write_bytes(content)


def add_pdfs(me, count):
    pdfs = {f"LFS/pdfs/mahfin/2026-03/{number:04}.pdf": made_up_pdf(f"{number}") for number in range(count)}
    for path, content in pdfs.items():
        write(me, path, content)
    return pdfs


def sync(me, backend="lfs", *, batch_size=None, **options):
    return SyncHub(me.context(), batch_size=batch_size).run(backend, **options)


def under(prefix, files):
    return {path: content for path, content in files.items() if path.startswith(prefix)}


def sends_pdfs(request):
    return b"LFS/pdfs" in request.body
