"""From a formula and a table to a design matrix, however the table comes."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import bayescheck as bc
from bayescheck.inputs import regression
from bayescheck.reading import variables


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x, z, y = rng.normal(size=(3, 120)).round(4)
    # Each level first appears in a later part of the table, and the baseline last.
    groups = np.repeat(list("cba"), 40)
    return pd.DataFrame({"y": y, "x": x, "z": np.exp(z).round(4), "g": groups, "h": [10, 9] * 60})


def fitted(table, formula, **options):
    result = bc.fit("normal", table, formula=formula, check=False, **options)
    return {name: one.mle for name, one in result.parameters.items() if name != "sigma"}


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("y ~ x + log(z)", {"Intercept": "x * 0 + 1", "x": "x", "log(z)": "log(z)"}),
        ("y ~ 0 + I((x + z)^2) + {x / z}", {"I((x + z)^2)": "(x + z)**2", "I(x / z)": "x / z"}),
        ("y ~ g - 1", {"g[a]": "g == 'a'", "g[b]": "g == 'b'", "g[c]": "g == 'c'"}),
        ("y ~ C(g, 'b')", {"Intercept": "x * 0 + 1", "g[a]": "g == 'a'", "g[c]": "g == 'c'"}),
        (
            "y ~ x * C(h)",
            {"Intercept": "x * 0 + 1", "x": "x", "h[10]": "h == 10", "x:h[10]": "x * (h == 10)"},
        ),
        ("y ~ 0 + (x + z)^2", {"x": "x", "z": "z", "x:z": "x * z"}),
        ("y ~ 0 + (x + z):h + I(x > 0)", {"I(x > 0)": "x > 0", "x:h": "x * h", "z:h": "z * h"}),
    ],
)
def test_terms_mean_what_they_do_in_r(formula, columns, table):
    matrix = np.column_stack([table.eval(text).astype(float) for text in columns.values()])
    found = fitted(table, formula)
    assert list(found) == list(columns)
    assert list(found.values()) == pytest.approx(np.linalg.lstsq(matrix, table.y)[0])


def test_a_column_may_have_any_name(table):
    names = {"y": "点击 率", "x": "Sepal.Length", "z": "a~b+(c)", "h": "pi", "g": "lambda"}
    found = fitted(
        table.rename(columns=names), "`点击 率` ~ Sepal.Length + log(`a~b+(c)`) + pi + lambda"
    )
    assert list(found)[1:] == ["Sepal.Length", "log(a~b+(c))", "pi", "lambda[b]", "lambda[c]"]
    assert list(found.values()) == list(fitted(table, "y ~ x + log(z) + h + g").values())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ print(x)", "Unknown function 'print'"),
        ("y ~ __import__('pathlib').Path('ran').touch()", "formula"),
        ("y ~ {open('ran', 'w')}", "formula"),
        ("y ~ I(x.real)", "Unknown column"),
        ("y ~ np.log(z)", "formula"),
        ("y ~ x^2", r"Write I\(x\^2\)"),
        ("y ~ x²", r"Write I\(x\^2\)"),
        ("y ~ 2 * x", r"I\(\)"),
        ("y ~ x + (1 | g)", "check_model"),
        ("y ~ x + offset(z)", "--exposure"),
        ("y ~ .", "Name each"),
        ("x + z", "y ~ x"),
        ("y ~ 0", "no terms"),
        ("y ~ x + y", "response"),
        ("y ~ log(x)", "log\\(x\\) is nan where x is -"),
        ("y ~ log(g)", "is not a number"),
        ("y ~ C(g, 'd')", "Unknown baseline"),
        ("y ~ xx", "Did you mean 'x'"),
        ("y ~ C(x) * C(z)", "over 200 coefficients"),
        ("y ~ " + " * ".join(f"log({i} + z)" for i in range(40)), "too many terms"),
    ],
)
def test_what_is_no_formula_is_refused_and_never_run(
    formula, message, table, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(bc.InputError, match=message):
        fitted(table, formula)
    assert not list(tmp_path.iterdir())


def test_a_loaded_formula_is_not_run_either(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bc.fit("normal", table, formula="y ~ x", check=False).save("saved")
    record = tmp_path / "saved" / "result.json"
    record.write_text(record.read_text().replace("y ~ x", "y ~ open('ran', 'w')"))
    with pytest.raises(bc.InputError, match="formula"):
        bc.load("saved").predict(table)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("formula", ["y ~ x * g + C(h)", "y ~ g:C(h) + z", "y ~ 0 + g / x"])
def test_pieces_and_partitions_give_the_same_as_the_whole(formula, table, monkeypatch):
    whole = bc.fit("normal", table, formula=formula, check=False)
    on_workers = bc.fit("normal", dd.from_pandas(table, 7), formula=formula, seed=1)
    monkeypatch.setattr(variables, "BATCH_ROWS", 1)
    monkeypatch.setattr("bayescheck.reading.typed.BATCH_ROWS", 13)
    monkeypatch.setattr(regression, "MOST_KEPT", 100)
    streamed = bc.fit("normal", table, formula=formula, seed=1)
    for result in (on_workers, streamed):
        assert (result.verdict, dict(result.observations)) == ("agree", {})
        columns = ["mean", "sd", "mle"]
        pd.testing.assert_frame_equal(result.summary()[columns], whole.summary()[columns])
        pd.testing.assert_frame_equal(result.predict(table[:2]), whole.predict(table[:2]))


def test_a_file_gives_the_same_as_its_frame(table, tmp_path):
    table["on"] = table.z > 1
    formula = "y ~ x + g + on + C(h)"
    table.assign(h=1.0 * table.h).to_csv(tmp_path / "eu.csv", sep=";", decimal=",", index=False)
    table.to_csv(tmp_path / "plain.csv")
    table.to_parquet(tmp_path / "typed.parquet")
    table.to_excel(tmp_path / "sheet.xlsx", index=False)
    expected = fitted(table, formula)
    for path in tmp_path.iterdir():
        assert fitted(path, formula) == pytest.approx(expected), path.name


def test_a_categorical_keeps_its_order_and_is_never_a_number(table):
    table["h"] = pd.Categorical(table.h, [10, 11, 9])
    assert list(fitted(table, "y ~ h")) == ["Intercept", "h[9]"]


def test_a_stray_word_makes_no_factor(table, tmp_path):
    table.astype({"h": object}).assign(h=lambda t: t.h.where(t.index != 5, "ten")).to_csv(
        tmp_path / "t.csv"
    )
    with pytest.raises(bc.InputError, match=r"line 7.*'ten' is not a number"):
        fitted(tmp_path / "t.csv", "y ~ h")


@pytest.mark.parametrize("column", ["x", "g"])
def test_a_blank_predictor_is_dropped_only_on_request(column, table):
    holed = table.assign(**{column: table[column].where(table.index != 5)})
    with pytest.raises(bc.InputError, match=rf"row 6.*'{column}'.*--missing drop"):
        fitted(holed, "y ~ x + g")
    assert fitted(holed, "y ~ x + g", missing="drop") == pytest.approx(
        fitted(table.drop(5), "y ~ x + g")
    )


def test_new_rows_must_be_whole_and_of_known_levels(table):
    result = bc.fit("normal", table, formula="y ~ x + g", check=False)
    with pytest.raises(bc.InputError, match="Unknown level of g: 'd'"):
        result.predict({"x": 1, "g": "d"})
    with pytest.raises(bc.InputError, match="blank"):
        result.predict({"x": [1, np.nan, 2], "g": list("abc")})


def test_too_many_distinct_rows_are_refused():
    x = np.random.default_rng(0).normal(size=200_001)
    with pytest.raises(bc.InputError, match="distinct rows"):
        bc.fit("bernoulli", {"x": x, "y": x > 0}, formula="y ~ x")


def test_labels_that_differ_only_in_case_are_pointed_out(table):
    table.loc[3, "g"] = "C"
    result = bc.fit("normal", table, formula="y ~ g", check=False)
    assert [warning.code for warning in result.warnings] == ["similar-labels"]
