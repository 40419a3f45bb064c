"""Names for the axes of a file's arrays, as netCDF has them, so that xarray opens the file as it is."""

import json
from collections.abc import Iterator

import h5py
import numpy as np
from h5py import h5a, h5d, h5ds, h5g, h5s, h5t

from mfsim.results.run import GROUPS
from mfsim.results.storage.hdf5 import write_arrays

# By group or by dataset. Any other axis is named after its dataset and its number.
_AXES = {
    "hosts": ("rank",),
    "ranks": ("rank",),
    "trials": ("trial",),
    "trials/solution": ("trial", "entry"),
    "trials/x": ("trial", "neuron"),
    "trace": ("t", "traced_trial", "traced_neuron"),
    "network/module": ("neuron",),
    "network/bytes_sent": ("sender", "link"),
    "network/bytes_received": ("receiver", "link"),
    "network/edges": ("edge", "end"),
    "network/positions": ("vertex", "axis"),
    "network/coordinates": ("city", "axis"),
}
_WITHOUT_VALUES = b"This is a netCDF dimension but not a netCDF variable."  # the format's own mark
_BOOL = np.array(b"bool")
_SCALES = h5py.vlen_dtype(h5py.ref_dtype)

Scale = np.ndarray  # of one reference, to the dataset that stands for a dimension


def name_run_dimensions(file: h5py.File) -> None:
    _Dimensions().of_run(file)


def name_sweep_dimensions(file: h5py.File) -> None:
    """Name the dimensions of a sweep's file.

    Also copies each column of the table into an array along `point`, since netCDF cannot read the table.
    """
    dimensions, table = _Dimensions(), file["table"][()]
    for name in table.dtype.names:
        if table.dtype[name].kind == "S":  # only text of variable length reaches xarray as text under every engine
            file.create_dataset(name, data=table[name].tolist(), dtype=h5py.string_dtype())
        else:
            write_arrays(file, {name: table[name]})
    point = _as_scale(file["point"].id)
    for name in {"table", *table.dtype.names} - {"point"}:
        dimensions.attach(file[name].id, [point])
    predictions = file["predictions"]
    dimensions.attach(predictions.id, [dimensions.link(file, "prediction", len(predictions))])
    if axes := json.loads(file["outline"][()])["axes"]:
        file.attrs["coordinates"] = np.bytes_(" ".join(axes).encode())
    for run in dict.fromkeys(file["points"].values()):  # a repeated point is a link
        dimensions.of_run(run)


class _Dimensions:
    """The dimensions of one file. Runs share them through hard links, as they do the arrays of their networks.

    A sweep has thirty arrays for each point, so this keeps to h5py's low level.
    """

    def __init__(self) -> None:
        self._made: dict[tuple[str, int], tuple[h5d.DatasetID, Scale]] = {}
        self._types = h5t.py_create(_SCALES, logical=True), h5t.py_create(_SCALES)

    def of_run(self, run: h5py.Group) -> None:
        own = {"t": _as_scale(h5d.open(run.id, b"trace/t"))}
        if b"trace/x" in run.id and (chosen := json.loads(run["config"][()])["output"]["neurons"]) != "all":
            write_arrays(run, {"traced_neuron": chosen})
            own["traced_neuron"] = _as_scale(run["traced_neuron"].id)
        for path, dataset in _arrays(run):
            group, _, name = path.partition("/")
            known, shape = _AXES.get(path) or _AXES.get(group, ()), dataset.shape
            names = [known[k] if k < len(known) else f"{name}_{k}" for k in range(len(shape))]
            for axis, length in zip(names, shape, strict=True):
                if axis not in own:
                    own[axis] = self.link(run, axis, length)
            if shape and path != "trace/t":
                self.attach(dataset, [own[axis] for axis in names])

    def link(self, group: h5py.Group, name: str, length: int) -> Scale:
        """A dimension without values, which takes no room."""
        if (name, length) not in self._made:
            dataset = h5d.create(group.id, None, h5t.NATIVE_INT8, h5s.create_simple((length,)))
            self._made[name, length] = dataset, _as_scale(dataset, _WITHOUT_VALUES)
        dataset, scale = self._made[name, length]
        h5py.h5o.link(dataset, group.id, name.encode())
        return scale

    def attach(self, dataset: h5d.DatasetID, scales: list[Scale]) -> None:
        """HDF5's own call also lists the dataset in each scale, in a time that grows with those already there."""
        if h5a.exists(dataset, b"DIMENSION_LIST"):  # another point has the same array
            return
        (stored, given), space = self._types, h5s.create_simple((len(scales),))
        h5a.create(dataset, b"DIMENSION_LIST", stored, space).write(np.fromiter(scales, object), given)
        if dataset.get_type().get_class() == h5t.ENUM:  # netCDF has no booleans, and xarray marks its own so
            h5a.create(dataset, b"dtype", h5t.py_create(_BOOL.dtype), h5s.create(h5s.SCALAR)).write(_BOOL)


def _as_scale(dataset: h5d.DatasetID, mark: bytes = b"") -> Scale:
    h5ds.set_scale(dataset, mark)
    return np.array([h5py.h5r.create(dataset, b".", h5py.h5r.OBJECT)], h5py.ref_dtype)


def _arrays(run: h5py.Group) -> Iterator[tuple[str, h5d.DatasetID]]:
    yield "hosts", h5d.open(run.id, b"hosts")
    for name in *GROUPS, "ranks":
        if name.encode() in run.id:  # format 1 has no `ranks`
            group = h5g.open(run.id, name.encode())
            for member in group:
                yield f"{name}/{member.decode()}", h5d.open(group, member)
