import doctest
import gc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import trellis_hmm
from trellis_hmm import DataError, Likelihood, Model, OptionError


@pytest.fixture
def model():
    levels = {"family": "gaussian", "columns": ["x"], "mean": [[0.0], [3.0]], "sd": [[1.0], [1.5]]}
    return Model(states=["low", "high"], start=[0.6, 0.4], transition=[[0.9, 0.1], [0.2, 0.8]], emissions=[levels])


@pytest.fixture
def frame(model):
    rows = pd.DataFrame(model.sample(600))
    rows["id"] = np.arange(600) // 20
    rows["weight"] = 1.0 + rows["id"] % 3
    rows["label"] = rows.pop("true_state").where(np.arange(600) % 5 == 0)
    return rows


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B"])
def test_scipy_reaches_the_maximum_of_em(model, frame, method):
    likelihood = Likelihood(model, frame, sequence="id")
    found = minimize(likelihood.negative, likelihood.values, jac=True, method=method)
    fitted = trellis_hmm.fit(frame, init=model, sequence="id", start="free")
    assert -found.fun == pytest.approx(fitted.summary["maximum"], abs=1e-4)
    assert likelihood.model(found.x).score(frame, sequence="id") == pytest.approx(-found.fun, rel=1e-12)


def test_the_gradient_agrees_with_differences_under_options(model, frame):
    options = {"labels": "label", "unlabelled_weight": 0.5, "weights": "weight", "hold": "sd", "priors": {"sticky": 2}}
    likelihood = Likelihood(model, frame, sequence="id", start="stationary", **options)
    assert likelihood.names == ("log transition[low][high]", "log transition[high][low]", "x.mean[low]", "x.mean[high]")
    values = likelihood.values
    differences = [(likelihood(values + step)[0] - likelihood(values - step)[0]) / 2e-5 for step in 1e-5 * np.eye(4)]
    np.testing.assert_allclose(likelihood(values)[1], differences, atol=1e-5)


def test_it_keeps_its_data_and_its_values(model):
    data = model.sample(100_000)["x"].reshape(-1, 1)
    score = model.score(data, lengths=[40_000, 60_000])
    likelihood = Likelihood(model, data, lengths=[40_000, 60_000])
    del data
    gc.collect()
    likelihood.values[:] = 0
    assert likelihood(list(likelihood.values))[0] == pytest.approx(score, rel=1e-12)


def test_nothing_need_be_free(model, frame):
    likelihood = Likelihood(model, frame[["x"]], hold=["start", "transition", "emissions"])
    loglik, gradient = likelihood([])
    assert likelihood.names == () and gradient.shape == (0,)
    assert loglik == pytest.approx(model.score(frame[["x"]]))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.0], "1 values for the 7"),
        ([np.nan] * 7, r"log start\[high\] is NaN"),
        (np.zeros((7, 1)), "flat list"),
        (["a"] * 7, "flat list"),
        ([[1], [1, 2]], "ragged"),
        (None, "flat list"),
    ],
)
def test_bad_values_are_refused(model, frame, values, message):
    likelihood = Likelihood(model, frame, sequence="id")
    for call in (likelihood, likelihood.model):
        with pytest.raises(OptionError, match=message):
            call(values)


def test_bad_arguments_are_refused(model, frame):
    with pytest.raises(OptionError, match="no option 'seed'"):
        Likelihood(model, frame, seed=1)
    with pytest.raises(OptionError, match="must be a Model"):
        Likelihood(frame, model)
    with pytest.raises(DataError, match='"x"'):
        Likelihood(model, frame[["id"]])


def test_the_page_s_examples_run(examples, monkeypatch):
    monkeypatch.chdir(examples.parent)
    page = (examples.parent / "docs" / "gradients.md").read_text().replace("```", "\n")
    test = doctest.DocTestParser().get_doctest(page, {}, "docs/gradients.md", None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert tried and not failed
