"""Prio3, as in draft-irtf-cfrg-vdaf-20, with one proof a report.

| Module | Section of the draft |
|---|---|
| `field` | Finite Fields |
| `polynomials` | Polynomial Representation |
| `xof` | XofTurboShake128 |
| `circuits` | Prio3, Variants; FLP Gadgets |
| `proofs` | FLP Specification |
| `vdaf` | Prio3, Specification |
"""

SEED_SIZE = 32
