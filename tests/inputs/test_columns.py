"""Roles find their columns, and never pair the wrong rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from vtecore.inputs.columns import gather, match_name

TABLE = pd.DataFrame({"y": [1.0, 2, 3], " Age ": [4.0, 5, 6], "b": [7.0, 8, 9]})
MATRIX = TABLE[[" Age ", "b"]].to_numpy()


def values(pieces):
    return np.column_stack([np.asarray(column, dtype=float) for _, column in pieces]).tolist()


@pytest.mark.parametrize(
    ("covariates", "data"),
    [
        (["age", "B"], TABLE),
        (("age", "b"), pl.from_pandas(TABLE)),
        (["age", "b"], pl.from_pandas(TABLE).lazy()),
        (TABLE.columns[1:], TABLE),
        (MATRIX, TABLE),
        (MATRIX, None),
        (MATRIX.tolist(), None),
        (list(MATRIX.T), None),
        ([TABLE[" Age "], TABLE["b"]], None),
        (TABLE[[" Age ", "b"]], None),
        (pl.from_pandas(TABLE).drop("y"), None),
        (sparse.csr_array(MATRIX), None),
    ],
)
def test_every_way_to_pass_columns_gives_the_same_values(covariates, data):
    outcome = TABLE["y"] if data is None else "y"
    pieces = gather({"outcome": outcome, "covariates": covariates}, data)
    assert values(pieces["covariates"]) == MATRIX.tolist()


def test_columns_may_be_named_by_integers():
    pieces = gather({"outcome": 0, "covariates": [1, 2]}, pd.DataFrame(TABLE.to_numpy()))
    assert values(pieces["covariates"]) == MATRIX.tolist()


def test_as_many_names_as_rows_are_still_names():
    pieces = gather({"outcome": "y", "covariates": ["y", " Age ", "b"]}, TABLE)
    assert values(pieces["covariates"]) == TABLE.to_numpy().tolist()


def test_an_exact_name_wins_over_one_in_another_case():
    assert match_name("a", ["A", "a"]) == "a"


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("agee", ["y", "Age"], "Did you mean 'Age'"),
        ("zzz", ["y", "Age"], "The columns are 'y', 'Age'"),
        ("age", ["AGE", "Age"], "fits 2 columns"),
        ("age", ["age", "age"], "fits 2 columns"),
    ],
)
def test_a_name_that_fits_no_column_or_several_is_refused(name, columns, message):
    with pytest.raises(ValueError, match=message):
        match_name(name, columns)


@pytest.mark.parametrize(
    ("roles", "data", "message"),
    [
        ({"outcome": np.ones(3), "treatment": np.ones(2)}, None, "has 3 and treatment has 2"),
        ({"outcome": TABLE["y"], "treatment": TABLE["b"][::-1]}, None, "different indexes"),
        ({"outcome": "y", "weights": TABLE["b"][::-1]}, TABLE, "different indexes"),
        ({"outcome": np.ones(3), "covariates": MATRIX.T}, None, "do not line up"),
        ({"outcome": "y"}, None, "Pass its table as data="),
        ({"outcome": ["y", "b"]}, TABLE, "outcome has 2 columns"),
        ({"outcome": np.ones((3, 2, 2))}, None, r"shape \(3, 2, 2\)"),
        ({"outcome": np.ones(2), "covariates": [[1, 2], [3]]}, None, "differ in length"),
        ({"outcome": "y"}, "table.csv", "data is a str"),
    ],
)
def test_pieces_that_do_not_line_up_are_refused(roles, data, message):
    with pytest.raises(ValueError, match=message):
        gather(roles, data)
