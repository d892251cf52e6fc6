"""`unsupcheck explore`."""

from argparse import Namespace

from unsupcheck._cli.progress import progress
from unsupcheck._explore import explore
from unsupcheck._files import REPORT, write_json, write_text
from unsupcheck._settings import table_options
from unsupcheck._tables import read_table


def run(arguments: Namespace) -> int:
    table = read_table(arguments.data, columns=arguments.columns, options=table_options(arguments))
    with progress() as advance:
        found = explore(
            table, max_k=arguments.max_k, seed=arguments.seed, sample=arguments.sample, progress=advance
        )
    print(found.text(), flush=True)
    for path in arguments.json or ():
        write_json(path, found.to_json(), REPORT)
    for path in arguments.html or ():
        from unsupcheck._report.pages import explore_page

        with progress() as advance:
            advance("plotting", 0, 1)  # the dendrogram of a long table takes seconds
            page = explore_page(found)
        write_text(path, page, REPORT)
    return 0
