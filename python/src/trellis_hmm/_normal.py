"""What the Gaussian and the mixture classes share: four ways to store a covariance."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from . import _job
from ._bridge import Array
from ._data import Batch
from ._training import rough
from .base import BaseHMM
from .errors import OptionError
from .model import Model

COVARIANCE_TYPES = frozenset({"spherical", "diag", "full", "tied"})


class NormalHMM(BaseHMM):
    covariance_type: str
    min_covar: float
    means_prior: Any
    means_weight: Any
    covars_prior: Any
    covars_weight: Any
    means_: Any

    def _normals(self) -> tuple[int, ...]:
        """The axes along which the normal distributions lie. A tied covariance is shared along the last."""
        return (self.n_components,)

    @property
    def _matrices(self) -> bool:
        if self.covariance_type not in COVARIANCE_TYPES:
            raise OptionError(f"covariance_type is {self.covariance_type!r}, and must be one of {sorted(COVARIANCE_TYPES)}")
        return self.covariance_type in ("full", "tied")

    def _settings(self) -> object:
        return super()._settings(), self.covariance_type, self._normals()

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        normals, d = self._normals(), self.n_features
        if self._matrices:
            covars = (*(normals[:-1] if self.covariance_type == "tied" else normals), d, d)
        else:
            covars = normals if self.covariance_type == "spherical" else (*normals, d)
        return {"m": (*normals, d), "c": covars} | ({"w": normals} if "w" in self._emissions else {})

    def _table_shapes(self) -> dict[str, tuple[int, ...]]:
        shapes = super()._table_shapes()
        del shapes["Cov"]
        return shapes | ({"Cov": (*shapes["Mean"], self.n_features)} if self._matrices else {"SD": shapes["Mean"]})

    def _tables(self) -> dict[str, Array]:
        tables, shapes = super()._tables(), self._table_shapes()
        covars = self._in_full(tables.pop("Cov"))
        if self._matrices:
            return tables | {"Cov": np.broadcast_to(covars, shapes["Cov"])}
        # The sign stays, so that the engine refuses a negative variance.
        return tables | {"SD": np.broadcast_to(np.sign(covars) * np.sqrt(np.abs(covars)), shapes["SD"])}

    def _in_full(self, covars: Array) -> Array:
        """Puts back the axis that a spherical or a tied covariance lacks."""
        axis = {"spherical": -1, "tied": -3}.get(self.covariance_type)
        return covars if axis is None else np.expand_dims(covars, axis)

    def _from_tables(self, tables: dict[str, Array]) -> dict[str, Array]:
        covars = tables["Cov"] if self._matrices else tables["SD"] ** 2
        axis = {"spherical": -1, "tied": -3}.get(self.covariance_type)
        return super()._from_tables(tables | {"Cov": covars if axis is None else covars.take(0, axis)})

    def _block(self) -> dict[str, Any]:
        return super()._block() | {"covariance": self.covariance_type}

    def _free_emissions(self) -> int:
        shapes, d = self._shapes(), self.n_features
        covars = math.prod(shapes["c"][:-2]) * d * (d + 1) // 2 if self._matrices else math.prod(shapes["c"])
        return int(math.prod(shapes["m"]) + covars)

    def _searchable(self, batch: Batch) -> Batch:
        """A constant feature has no spread to start from, so it gets noise of variance `min_covar`."""
        assert batch.numbers is not None
        constant = np.fmin.reduce(batch.numbers) == np.fmax.reduce(batch.numbers)
        if batch.steps == 1 or not constant.any():
            return batch
        noise = np.random.default_rng(1).normal(0, self.min_covar**0.5, batch.numbers.shape)
        return replace(batch, numbers=batch.numbers + noise * constant)

    def _guesses(self, batch: Batch, letters: str) -> dict[str, Array]:
        """As in hmmlearn, means come from clustering the rows, whatever their order, and every spread is that of all the data."""
        assert batch.numbers is not None
        points, shapes, guesses = batch.numbers[np.lexsort(batch.numbers.T)], self._shapes(), {}
        if "w" in letters:
            guesses["w"] = np.full(shapes["w"], 1 / shapes["w"][1])
        if "c" in letters:
            block = self._clusters(points, 1, self.covariance_type).to_dict()["emissions"][0]
            covars = block["cov"][0] if self._matrices else np.square(block["sd"][0])
            guesses["c"] = np.full(shapes["c"], covars[0] if self.covariance_type == "spherical" else covars)
        if "m" in letters:
            guesses["m"] = self._means(points, self._clusters(points, self.n_components, "diag"))
        return guesses

    def _clusters(self, points: Array, count: int, covariance: str) -> Model:
        """A model in which each point is a sequence of its own."""
        lone = Batch(len(points), points, lengths=np.ones(len(points), np.intp), layout=self._layout())
        options = {"states": count, "blocks": [self._block() | {"covariance": covariance}], "seed": self._search_seed()}
        return Model._of(_job.finish(_job.start(lone, options | rough(count), None)))

    def _means(self, points: Array, clusters: Model) -> Array:
        return np.array(clusters.to_dict()["emissions"][0]["mean"])

    def _rows(self, table: Array) -> Array:
        """A prior's table, with a row for each normal distribution."""
        normals = self._normals()
        whole = np.broadcast_to(table, (*normals, *table.shape[len(normals) :]))
        return whole.reshape(math.prod(normals), -1)
