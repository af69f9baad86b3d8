"""Results as Markdown, ready for the docs."""


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_table(header, rows):
    print_header(*header)
    for row in rows:
        print_row(*row)
