"""Check a workshop's sheet, repair it, and ask what follows. Then bound a fault tree."""

from pathlib import Path

from credal import Assessments

SHEET = Path(__file__).with_name("workshop.csv")
TREE = Path(__file__).with_name("cooling_system.csv")


def main() -> None:
    print(f"{SHEET.name}: three experts on the flood risk at a depot. The sheet is made up.")
    beliefs = Assessments.read(SHEET)

    print("\n== Check ==\n")
    print(beliefs.check())

    print("\n== The least repair: a proposal to take back to the experts ==\n")
    print(beliefs.repair())

    print("\n== Until they agree: widen the parties ==\n")
    widened = beliefs.repair("widen")
    print(widened)

    print("\n== What follows from the widened sheet ==\n")
    space = beliefs.space
    for question, answer in {
        "Chance of a breach": widened.natural_extension(space["breach"]),
        "Chance of damage over a million": widened.natural_extension(space["damage"] > 1000),
        "Expected damage, in thousands": widened.natural_extension(space["damage"]),
    }.items():
        print(f"{question}: {answer:.3g}")

    print(f"\n== A fault tree: {TREE.name}, also made up ==\n")
    tree = Assessments.read(TREE)
    top, network = tree.space["no_cooling"], tree.independent()
    print(f"Chance of losing cooling, assuming nothing:      {tree.natural_extension(top):.3g}")
    print(f"Chance of losing cooling, assuming independence: {network.bounds(top):.3g}")
    for group in network.groups:
        rows = ", ".join(map(str, group.rows))
        print(f"Nothing is assumed between {' and '.join(group.variables)}, which row {rows} ties.")


if __name__ == "__main__":
    main()
