"""The main kernels' shares of what the machine reaches in a large matrix product, or in streaming large arrays."""


def run(bench):
    print("\nShares of the ceilings, at the best of three runs")
    ceilings = {}
    for row in bench.lua("ceilings.lua"):
        share = row["rate"] / ceilings.setdefault(row["unit"], row["rate"])
        print(f"  {row['title']:<64}{row['rate']:8.1f} {row['unit']:<8}{share:6.0%}")
