"""Readers of time series and gridded fields."""

from tdaflow.readers.series.gridded import read_netcdf, read_zarr
from tdaflow.readers.series.tabular import read_csv, read_parquet
from tdaflow.readers.series.ucr import read_ucr

__all__ = ["read_csv", "read_netcdf", "read_parquet", "read_ucr", "read_zarr"]
