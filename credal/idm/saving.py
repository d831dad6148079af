"""The parts of a saved file for an imprecise Dirichlet model, and for a set of Beta priors."""

import numpy as np

from credal.idm.beta_priors import BetaPriors
from credal.idm.cells import CountTable
from credal.idm.gaps import MISSING, Gaps, tally
from credal.idm.model import IDM, Posterior, model_of
from credal.sets.saving.document import Fields, Refer, typed, writes
from credal.sets.saving.numbers import read_array, read_number, write_array
from credal.sets.saving.spaces import read_space, write_space


@writes(IDM, Posterior)
def _write(model: IDM, refer: Refer) -> Fields:
    gaps = model.gaps and {
        "at": write_array(model.gaps.codes),
        "counts": write_array(model.gaps.counts),
    }
    return {
        "kind": "idm",
        "space": write_space(model.space),
        "counts": write_array(model.counts),
        "s": write_array(np.atleast_1d(model.s)),
        "by": [model.by] if isinstance(model.by, str) else list(model.by or ()),
        "gaps": gaps,
        "alpha": write_array(model.alpha) if isinstance(model, Posterior) else None,
    }


@writes(BetaPriors)
def _write_betas(priors: BetaPriors, refer: Refer) -> Fields:
    rows = [[level, *ends] for level, ends in priors.quantiles.items()]
    seen = {"successes": priors.successes, "trials": priors.trials}
    return {"kind": "beta_priors", "quantiles": rows, **seen}


def read(fields: Fields) -> IDM | BetaPriors:
    return _read_idm(fields) if fields["kind"] == "idm" else _read_betas(fields)


def _read_betas(fields: Fields) -> BetaPriors:
    rows = read_array(fields["quantiles"], "quantiles", False).tolist()
    seen = (read_number(fields[name], name) for name in ("successes", "trials"))
    return BetaPriors({level: (low, high) for level, low, high in rows}).update(*seen)


def _read_idm(fields: Fields) -> IDM:
    counts, s = (read_array(fields[name], name, False) for name in ("counts", "s"))
    s, by = s[0] if s.shape == (1,) else s, typed(fields["by"], "by", list) or None
    model = IDM(counts, s, by, read_space(fields["space"]))
    if fields["gaps"] is not None:
        gaps = _read_gaps(fields["gaps"], counts.shape)
        model = model_of(CountTable.of(model.space, model.counts.ravel(), s, by, gaps))
    alpha = fields["alpha"]
    return model if alpha is None else model.posterior(read_array(alpha, "alpha", False))


def _read_gaps(fields: Fields, shape: tuple[int, ...]) -> Gaps | None:
    codes = read_array(fields["at"], "at", False, signed=True)
    counts = read_array(fields["counts"], "counts", False)
    if (
        codes.shape != (len(shape), *counts.shape[:1])
        or counts.ndim > 1
        or (codes % 1).any()
        or (counts % 1).any()
        or not counts.all()
        or (codes.min(0) != MISSING).any()
        or (codes.max(1) >= shape).any()
    ):
        raise ValueError("each incomplete record needs a count, and a position or -1 on each axis")
    return tally(shape, codes.astype(np.intp), counts)[1]
