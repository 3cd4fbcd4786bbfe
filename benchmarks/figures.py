"""How a figure is printed."""


def figure(name: str, value: float, most: float | None = None, least: float | None = None) -> None:
    verdict = ""
    if most is not None:
        verdict = f"target {most} or less: {'met' if value <= most else 'MISSED'}"
    if least is not None:
        verdict = f"target {least} or more: {'met' if value >= least else 'MISSED'}"
    print(f"  {name:<62}{value:>14,.{0 if isinstance(value, int) else 2}f}  {verdict}".rstrip(), flush=True)
