"""Writes trends.h5: a small network's monthly values, and what statsmodels and SciPy make of them."""
from pathlib import Path

import h5py
import numpy as np
import statsmodels.api as sm
from scipy import stats

rng = np.random.default_rng(0)
rows = [(station, 2 * station - (month < swap), month)
        for station, first, swap in [(1, 1, 20), (2, 15, 41), (3, 1, 30)]
        for month in range(first, 49) if rng.random() > 0.1]
station, instrument, month = np.array(rows).T
years = (month - rng.random(len(rows))) / 12
minutes = rng.uniform(5000, 44000, len(rows))
values = rng.normal(size=len(rows)) + rng.normal(size=49)[month] + instrument + 0.3 * years + np.cos(2 * np.pi * years)

waves = [wave(cycles * 2 * np.pi * years) for cycles in (1, 2) for wave in (np.cos, np.sin)]
others = np.column_stack([instrument == i for i in np.unique(instrument)]
                         + [wave * (station == s) for s in np.unique(station) for wave in waves])
design = np.column_stack([years, others])
fit = sm.WLS(values, design, minutes).fit()

root = np.sqrt(minutes)
leverage = sm.OLS(values * root, others * root[:, None]).fit().get_influence().hat_matrix_diag
own = sm.OLS(values * root, design * root[:, None]).fit().get_influence().hat_matrix_diag - leverage
enlarged = fit.wresid / np.sqrt((1 - leverage) * (1 - np.bincount(month, own)[month]))
clustered = sm.stats.sandwich_covariance.S_crosssection(fit.model.wexog * enlarged[:, None], month)
covariance = fit.normalized_cov_params @ clustered @ fit.normalized_cov_params
seen = np.unique(month)
network = np.bincount(month, minutes * fit.resid)[seen] / np.sqrt(np.bincount(month, minutes)[seen])
lagged = sm.tsa.acovf(network, demean=False, nlag=1)

with h5py.File(Path(__file__).with_name("trends.h5"), "w") as file:
    for name, column in dict(station=station, instrument=instrument, month=month, years=years, minutes=minutes).items():
        file[f"cells/{name}"] = column
    file["values"] = values
    file["student"] = [(t, n, 2 * stats.t.sf(t, n)) for t in (0.3, 2, 6) for n in (1, 2, 3, 8, 41)]
    file.attrs.update(slope=fit.params[0], error=np.sqrt(covariance[0, 0]), persistence=lagged[1] / lagged[0])
