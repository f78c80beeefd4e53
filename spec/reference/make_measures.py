"""scikit-learn's measures of drawn clusters. spec/ceilo/quality_spec.lua draws the same ones."""
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_mutual_info_score

from common import save, uniform

CASES = [(40, 3, 4), (500, 32, 28), (3000, 8, 110)]  # samples, clusters, groups

ties, explained = [], []
for seed, (samples, count, groups) in enumerate(CASES, start=1):
    draws = uniform(seed, (3, samples))
    clusters, values = (draws[0] ** 2 * count).astype(int), np.stack([draws[0] + draws[1], draws[2]], 1)
    ties.append(adjusted_mutual_info_score(clusters, ((draws[0] + draws[1]) / 2 * groups).astype(int)))
    members = np.eye(count)[clusters]
    share = LinearRegression().fit(members, values).score(members, values)
    explained.append(1 - (1 - share) * (samples - 1) / (samples - len(set(clusters))))
save("measures.h5", {"cases": np.array(CASES), "ties": np.array(ties), "explained": np.array(explained)})
