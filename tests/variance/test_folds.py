import numpy as np

from vtecore.variance.folds import Split, shuffle


def test_folds_keep_clusters_whole_and_share_out_each_arm():
    clusters = np.repeat(np.arange(15), 4)
    arm, order = (clusters < 5).astype(np.intp), np.random.default_rng(0).permutation(60)
    folds = list(Split.of(order, arm, clusters, 5))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(60))
    for train, test in folds:
        assert not set(clusters[train]) & set(clusters[test])
        assert np.bincount(arm[train]).tolist() == [32, 16]


def test_the_shuffle_depends_on_the_rows_content_and_not_on_their_order():
    rows = np.random.default_rng(1).choice([-1.0, 1.0], size=(200, 6))
    first, second = (r[shuffle(r, np.random.default_rng(2))] for r in (rows, rows[::-1]))
    assert np.array_equal(first, second)
    assert not np.array_equal(first, rows[shuffle(rows, np.random.default_rng(3))])
