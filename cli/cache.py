"""ecg2arff cache"""

import json

import click

from . import options
from .console import remark, say


@click.command()
@click.option("--clear", is_flag=True, help="Empty it. Your own files and results stay.")
@click.option("--limit", type=float, metavar="GB", help="Set its limit for good.  [at first: 10]")
@options.as_json
def cache(clear: bool, limit: float | None, as_json: bool) -> None:
    """Show or clear the work that is kept to make later runs quick."""
    from ecg2arff.files import cache_root
    from ecg2arff.runtime import cache_size

    root = cache_root()
    if limit is not None:
        cache_size.set_limit(root, limit)
    if clear:
        cache_size.trim(root, 0)
    sizes = dict.fromkeys(cache_size.KINDS, 0)
    for entry in cache_size.entries(root):
        sizes[entry.kind] += entry.size
    total, most = sum(sizes.values()), cache_size.limit_of(root)
    if clear and total:
        remark("Another ecg2arff is running, so what has been used since it began is kept.")
    if as_json:
        say(json.dumps({"path": str(root), "bytes": total, "limit_bytes": most, "kinds": sizes}))
        return
    say(f"The cache is {root}")
    for kind, size in (sizes | {"In all": total}).items():
        say(f"  {kind:<32}{size / 1e6:10,.0f} MB")
    say(f"Above {most / cache_size.GIGABYTE:g} GB, what was used longest ago is removed.")
