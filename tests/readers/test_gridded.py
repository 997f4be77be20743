import warnings

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import tdaflow as tda
from tdaflow.readers import passes

pytestmark = pytest.mark.filterwarnings("error::tdaflow.DataWarning")


def field(calendar="standard"):
    times = xr.date_range("2000", periods=6, freq="MS", calendar=calendar)
    values = np.arange(12.0).reshape(6, 2)
    return xr.Dataset({"sst": (("t", "lat"), values, {"units": "K"})}, {"t": times, "lat": [5, 6]})


@pytest.fixture(params=["netcdf", "zarr"])
def read(request, tmp_path):
    def read(*datasets, **options):
        for i, dataset in enumerate(datasets):
            path = tmp_path / f"{i}.{request.param}"
            if request.param == "netcdf":
                dataset.to_netcdf(path)
            else:
                dataset.to_zarr(path, mode="w", consolidated=False)
        return getattr(tda, f"read_{request.param}")(tmp_path / "*", **options)

    return read


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_files_are_joined_lazily_in_order_of_time(read, calendar, no_compute):
    whole = field(calendar)
    with no_compute():
        series = read(whole.isel(t=[5, 4, 3]), whole.isel(t=2), whole.isel(t=[0, 1]))
    assert series.chunks is not None
    xr.testing.assert_equal(series.compute(), whole["sst"].rename(t="time"))
    assert (series.attrs["gaps"], series.attrs["units"]) == (0, "K")


def test_files_too_large_to_keep_give_the_same_series(read, monkeypatch):
    parts = field().isel(t=slice(1, None)), field().isel(t=slice(2))
    for values in (0, 8, 100):
        monkeypatch.setattr(passes, "KEPT_BYTES", 8 * values)
        assert_array_equal(read(*parts), field()["sst"])


def test_several_variables_are_named_or_joined(read):
    both = field().assign(ice=lambda d: -d["sst"], area=("lat", [1.0, 2.0]))
    with pytest.raises(tda.InputError, match=r"2 variables.*sst"):
        read(both)
    series = read(both, variable=["ICE", "sst"])
    assert series.dims == ("time", "lat", "channel")
    assert series.sel(channel=["ICE", "sst"]).values[0, 1].tolist() == [-1, 1]
    with pytest.raises(tda.InputError, match="same dimensions"):
        read(both, variable=["sst", "area"])
    with pytest.raises(tda.InputError, match="Did you mean 'sst'"):
        read(both, variable="ssst")


def test_overlaps_collapse_and_conflicts_are_settled(read):
    early, late = field().isel(t=slice(4)), field().isel(t=slice(3, None))
    assert_array_equal(read(early, late), field()["sst"])
    late["sst"][0] = [8, 9]
    with pytest.raises(tda.InputError, match=r"2000-04-01.* in .*0\..* and .*1\..*duplicates"):
        read(early, late)
    for duplicates, value in (("first", 6), ("last", 8), ("mean", 7)):
        assert read(early, late, duplicates=duplicates).values[:, 0].tolist() == [
            0,
            2,
            4,
            value,
            8,
            10,
        ]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (field().assign_coords(lat=[5, 7]), "'lat'"),
        (field("noleap"), "calendar"),
        (field().assign(sst=lambda d: d["sst"].assign_attrs(units="degC")), "units"),
        (field().rename(sst="ice"), "variable"),
    ],
)
def test_files_that_are_not_one_series_are_named(read, other, cause):
    with pytest.raises(tda.InputError, match=f"differ in their {cause}"):
        read(field(), other)


def test_times_that_are_no_dates_can_stay_numbers(read):
    monthly = field().assign_coords(t=("t", range(6), {"units": "months since 2000-01-01"}))
    with pytest.raises(tda.InputError, match="decode_times"):
        read(monthly)
    assert read(monthly, decode_times=False)["time"].values.tolist() == [0, 1, 2, 3, 4, 5]


def test_times_along_another_dimension_are_found(read):
    station = xr.Dataset({"x": ("obs", [2.0, 1.0]), "time": ("obs", [8, 7])})
    assert read(station).to_series().to_dict() == {7: 1, 8: 2}


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_remote_netcdf_is_read_by_workers(tmp_path, bucket, web, form, client):
    import fsspec

    field().to_netcdf(tmp_path / "a.nc", format=form)
    assert_array_equal(tda.read_netcdf(tmp_path / "a.nc"), field()["sst"])
    assert_array_equal(tda.read_netcdf(f"http://{web}/a.nc"), field()["sst"])
    fsspec.filesystem("s3").put(str(tmp_path / "a.nc"), f"{bucket}/a.nc")
    series = tda.read_netcdf(f"{bucket}/*.nc")
    assert_array_equal(series, field()["sst"])


def test_remote_zarr_is_read(folder):
    field().to_zarr(f"{folder}/a.zarr", consolidated=False)
    assert_array_equal(tda.read_zarr(f"{folder}/a.zarr"), field()["sst"])


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_cut_file_is_an_error_and_an_empty_one_is_skipped(tmp_path, form):
    path = tmp_path / "a.nc"
    field().to_netcdf(path, format=form)
    (tmp_path / "b.nc").touch()
    assert tda.read_netcdf(tmp_path).shape == (6, 2)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(tda.InputError, match=r"a.nc cannot be opened"):
        tda.read_netcdf(tmp_path)
    with pytest.raises(tda.InputError, match="cannot be opened"):
        tda.read_zarr(tmp_path)


def logged(path, kind, values, times=(0, 1, 2), **attrs):
    """As a logger writes it, with the NetCDF library and not through xarray."""
    import netCDF4

    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", None)
        time, x = (
            file.createVariable("time", "i4", ["time"]),
            file.createVariable("x", kind, ["time"]),
        )
        time[: len(times)], x[: len(values)] = times, values
        time.units = "seconds since 2000-01-01"
        for name, value in attrs.items():
            x.setncattr(name, value)
    return path


@pytest.mark.parametrize("kind", ["f4", "f8", "i2", "i4", "i8", "u2", "u4", "u8"])
@pytest.mark.parametrize("packing", [{}, {"scale_factor": 0.5, "add_offset": 0.5}])
def test_cells_never_written_are_missing(tmp_path, kind, packing):
    series = tda.read_netcdf(logged(tmp_path / "a.nc", kind, [1, 1], **packing))
    assert_array_equal(series, [1, 1, np.nan])
    assert series.values.dtype == series.dtype


@pytest.mark.parametrize("marker", [-999.9, "-999.9", np.float32(-999.9)])
def test_a_missing_value_of_another_type_is_missing(tmp_path, marker):
    path = logged(tmp_path / "a.nc", "f4", [1, -999.9, 2], missing_value=marker)
    assert_array_equal(tda.read_netcdf(path), [1, np.nan, 2])


def test_a_time_never_written_is_an_error_and_a_file_without_records_is_skipped(tmp_path):
    logged(tmp_path / "a.nc", "f4", [1, 2, 3])
    logged(tmp_path / "b.nc", "f4", [], times=[])
    assert_array_equal(tda.read_netcdf(tmp_path), [1, 2, 3])
    with pytest.raises(tda.InputError, match=r"b.nc has a sample without a time"):
        tda.read_netcdf(logged(tmp_path / "b.nc", "f4", [1, 2], times=[3]))


def test_times_that_are_text_are_refused(read):
    with pytest.raises(tda.InputError, match="has text under 'time'"):
        read(xr.Dataset({"x": ("time", [1.0, 2.0])}, {"time": np.array(["a", "b"], object)}))


def test_a_file_may_grow_meanwhile_but_not_roll_on(read):
    series = read(field().isel(t=slice(3)))
    read(field())
    assert_array_equal(series, field()["sst"][:3])
    for later in (slice(1, 4), slice(2)):
        read(field().isel(t=later))
        with pytest.raises(tda.InputError, match="changed while"):
            series.compute()


@pytest.mark.filterwarnings("ignore:Consolidated metadata is currently")
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("consolidated", [True, False])
def test_packed_zarr_of_each_kind_is_read_without_a_warning(tmp_path, version, consolidated):
    whole = field().where(lambda each: each["sst"] != 3)
    encoding = {"sst": {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}}
    whole.to_zarr(tmp_path, zarr_format=version, consolidated=consolidated, encoding=encoding)
    with warnings.catch_warnings(action="error"):
        assert_array_equal(tda.read_zarr(tmp_path), whole["sst"])


@pytest.mark.parametrize(
    ("name", "variable"),
    [("ostia_monthly.nc", "surface_temperature"), ("A1B_north_america.nc", "air_temperature")],
)
def test_public_fields_agree_with_xarray(data, name, variable):
    series = tda.read_netcdf(data / "netcdf" / name)
    with xr.open_dataset(data / "netcdf" / name) as expected:
        assert_array_equal(series, expected[variable])
        assert_array_equal(series["time"], expected["time"])
    windows = tda.windows(series[:, 3:5, :2], 24, 12)
    assert tda.persistence(windows, tda.Sublevel()).compute().sizes["time"] == len(windows)
